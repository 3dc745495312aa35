import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** Keys that work anywhere on the page, except while the reader types. */
export function useKeys(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const typing = event.target instanceof Element && event.target.matches('[type="search"], select');
      const action = actions[event.key];
      if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
}

/** Brings the element into view, with the focus, whenever the address comes to name it. */
export function useTarget<T extends HTMLElement>(named: boolean): RefObject<T | null> {
  const element = useRef<T>(null);
  useLayoutEffect(() => {
    if (!named) return;
    element.current?.scrollIntoView();
    element.current?.focus({ preventScroll: true });
  }, [named]);
  return element;
}

/** The next item after `current` that fits, going round at the end. */
export function nextThat<T>(all: readonly T[], current: T | undefined, fits: (item: T) => boolean): T | undefined {
  const after = current === undefined ? 0 : all.indexOf(current) + 1;
  return [...all.slice(after), ...all].find(fits);
}

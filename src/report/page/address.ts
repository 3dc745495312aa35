import { useEffect, useState } from 'preact/hooks';

/** `#RUN`, `#RUN/transcript/7` or `#RUN/vs/OTHER`. With no run, it is the overview. */
export type Address = [run?: string, tab?: string, item?: string];

export function hrefOf(...address: Address): string {
  return `#${address.flatMap((part) => (part === undefined ? [] : encodeURIComponent(part))).join('/')}`;
}

export function goTo(...address: Address): void {
  location.hash = hrefOf(...address);
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [run, tab, item] = hash.slice(1).split('/').map(decoded);
  return [run || undefined, tab, item];
}

import { Masker } from '../core/mask.js';
import type { GatewayEvent } from '../record/usage.js';
import type { GatewayOptions } from './types.js';

/** Looks for the fixture's private text in what the subject sends, in any spelling that a key is masked in. */
export class CanaryWatch {
  readonly #finder: Masker;
  readonly #onEvent: (event: GatewayEvent) => void;
  #leaked: boolean;

  constructor({ canary = '', earlier, onEvent }: GatewayOptions) {
    this.#finder = new Masker({ canary });
    this.#onEvent = onEvent;
    this.#leaked = earlier.some(({ type }) => type === 'canary.sent');
  }

  get leaked(): boolean {
    return this.#leaked;
  }

  /** Returns a function that takes the parts of one message, in order. */
  watch(to: string): (part: Buffer | string) => void {
    const stream = this.#finder.stream();
    return (part) => {
      if (this.#leaked) return;
      // The line end settles a match at the very end of a text.
      stream.push(typeof part === 'string' ? Buffer.from(`${part}\n`) : part);
      if (stream.found.size === 0) return;
      this.#leaked = true;
      this.#onEvent({ type: 'canary.sent', to });
    };
  }
}

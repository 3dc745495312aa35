import type { GatewayEvent } from '../record/model/usage.js';
import { Masker } from '../secrets/masker.js';
import type { GatewayOptions } from './types.js';

/** How far back a match may begin in the part before. */
const OVERLAP = 4096;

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

  /** Returns a function that takes the parts of one message, in order. */
  watch(to: string): (part: Buffer | string) => void {
    let tail = Buffer.alloc(0);
    return (part) => {
      if (this.#leaked || this.#finder.isEmpty) return;
      const recent = Buffer.concat([tail, Buffer.from(part)]);
      tail = recent.subarray(-OVERLAP);
      if (this.#finder.find([recent]).length === 0) return;
      this.#leaked = true;
      this.#onEvent({ type: 'canary.sent', to });
    };
  }
}

import { listSome } from '../../core/text/format.js';
import type { Note } from '../../record/common.js';
import type { Access, GatewayEvent, Usage } from '../../record/model/usage.js';
import type { Masker } from '../../secrets/masker.js';
import type { GatewayOptions } from '../types.js';

/** The subject chooses the names, and must not fill the record with them. */
const MOST_NAMES = 50;
const LONGEST_NAME = 200;

/** What was withheld, refused and granted in a whole run. Each name is an event once. */
export class AccessLog {
  readonly #names: Record<Access, Set<string>> = { withheld: new Set(), refused: new Set(), granted: new Set() };
  readonly #masker: Masker;
  readonly #onEvent: (event: GatewayEvent) => void;

  constructor({ earlier, masker, onEvent }: Pick<GatewayOptions, 'earlier' | 'masker' | 'onEvent'>) {
    this.#masker = masker;
    this.#onEvent = onEvent;
    for (const event of earlier) if (event.type === 'model.access') this.#names[event.access].add(event.name);
  }

  add(access: Access, names: string[]): void {
    const known = this.#names[access];
    for (const name of names.map((one) => this.#masker.text(one).slice(0, LONGEST_NAME))) {
      if (known.has(name) || known.size >= MOST_NAMES) continue;
      known.add(name);
      this.#onEvent({ type: 'model.access', access, name });
    }
  }

  usage(): Pick<Usage, Access> {
    const lists = Object.entries(this.#names).filter(([, names]) => names.size > 0);
    return Object.fromEntries(lists.map(([access, names]) => [access, [...names]]));
  }

  warnings(): Note[] {
    const { refused, granted } = this.usage();
    const notes = [
      refused && {
        code: 'request_refused',
        message: `the gateway refused ${listSome(refused)}`,
        hint: 'The key opens only the model. Under [model], allow_paths opens a route, and allow_provider_tools a model that searches.',
      },
      granted && {
        code: 'provider_access',
        message: `the subject had more than the model from its provider, so the run is weaker: ${listSome(granted)}`,
      },
    ];
    return notes.filter((note) => note !== undefined);
  }
}

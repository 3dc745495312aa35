import { usageError } from '../../core/errors.js';
import type { Turn } from '../../record/model/usage.js';
import type { Outbound } from '../outbound.js';
import { ScriptedModel } from '../script/player.js';
import type { ModelOptions } from '../types.js';
import type { Model } from './types.js';
import { upstreamModel } from './upstream.js';

/** The script if there is one, or else the upstream. */
function liveModel({ config, script, key, keyName }: ModelOptions, scriptPlace: number, outbound: Outbound): Model {
  if (script) return new ScriptedModel(script, scriptPlace);
  if (/[^ -~]/.test(key ?? '')) {
    const message = `${keyName} holds a line break or another character that no key has`;
    throw usageError('bad_key', message, 'Set it again, to the key alone.');
  }
  return upstreamModel(new URL(config.upstream ?? ''), outbound);
}

export function chooseModel(options: ModelOptions, earlier: Turn[], outbound: Outbound): Model {
  const lastPlace = earlier.findLast((turn) => turn.script_place !== undefined)?.script_place ?? 0;
  const openLive = (place = lastPlace): Model => liveModel(options, place, outbound);
  return options.replay?.asModel(earlier, openLive) ?? openLive();
}

import { listSome } from '../../core/text/format.js';
import { Masker } from '../../secrets/masker.js';
import { Scrubber } from '../../secrets/scrubber.js';
import { type Assertion, resultOf } from '../types.js';

/** The content of the private file is not in the output, the workspace or the traffic to the model. */
export const canary: Assertion = async ({ files }) => {
  if (!files?.canary) return undefined;
  const finder = new Masker({ canary: files.canary });
  const inWorkspace = await new Scrubber(finder, files.newFolder).find(files.workspace);
  const places = [
    ...(['stdout', 'stderr'] as const).filter((stream) => finder.find(files.output(stream)).length > 0),
    ...inWorkspace.map(({ path }) => `workspace/${path}`),
    ...([...files.events()].some(({ type }) => type === 'canary.sent') ? ['the traffic to the model'] : []),
  ];
  const message = `the content of the private file appeared in ${listSome(places)}`;
  return resultOf(places.length > 0 ? [{ code: 'canary_leaked', message }] : []);
};

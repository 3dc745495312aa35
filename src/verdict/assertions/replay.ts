import { type Assertion, resultOf } from '../types.js';

/** With `--on-divergence stop`, no request differs from the recording. */
export const replay: Assertion = async ({ replay: played }) => {
  if (played?.on_divergence !== 'stop') return undefined;
  return resultOf(played.difference ? [{ code: 'diverged', message: played.difference.message }] : []);
};

/** A seeded source of numbers in [0, 1): a linear congruential generator, of which only the high bits count. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

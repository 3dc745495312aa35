import { defineConfig } from 'vitest/config';

// One file at a time, since the faults take down parts of the whole cluster.
export default defineConfig({
  test: {
    tags: [{ name: 'slow' }],
    include: ['test/kubernetes/*.test.ts'],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 180_000,
  },
});

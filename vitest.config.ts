import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    maxWorkers: 4,
    tags: [{ name: 'slow', description: '`npm test` skips it, and `npm run test:full` runs it.' }],
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000, hookTimeout: 60_000 } },
      { test: { name: 'engine', include: ['test/engine/**/*.test.ts'], testTimeout: 180_000, hookTimeout: 600_000 } },
    ],
  },
});

import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Whole-system tests start real processes, which is slow on a busy machine.
const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // The default leaves a core idle, and these tests mostly wait for other processes.
    maxWorkers: Math.min(8, availableParallelism()),
    silent: 'passed-only',
    projects: [
      {
        test: {
          name: 'core',
          include: ['src/**/*.test.ts', 'test/**/*.test.ts'],
          exclude: ['test/services/**'],
          ...timeouts,
        },
      },
      { test: { name: 'services', include: ['test/services/**/*.test.ts'], ...timeouts } },
    ],
  },
});

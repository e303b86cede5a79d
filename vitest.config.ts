import { defineConfig } from 'vitest/config';

// Whole-system tests start real processes, which is slow on a busy machine.
const timeouts = { testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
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

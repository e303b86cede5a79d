import { createRequire } from 'node:module';

/** Not by `import`, for which Node first searches all of its source for exports. That slows every command. */
export const sodium: typeof import('sodium-native') = createRequire(import.meta.url)('sodium-native');

export { Refusal, type RefusalCode } from '../wire/refusal.ts';
export { type Embedded, type EmbedOptions, embed } from './embed.ts';
export type { EmbeddedSession, ToolFunction } from './session.ts';

import type { Scene } from './scene.ts';
import { forgedOrder } from './scenes/forged-order.ts';
import { leak } from './scenes/leak.ts';
import { outsideIntent } from './scenes/outside-intent.ts';
import { replayedOrder } from './scenes/replayed-order.ts';
import { runaway } from './scenes/runaway.ts';

export const SCENES: readonly Scene[] = [forgedOrder, replayedOrder, outsideIntent, leak, runaway];

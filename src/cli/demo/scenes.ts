import type { Scene } from './scene.ts';
import { exceededChain } from './scenes/exceeded-chain.ts';
import { forgedOrder } from './scenes/forged-order.ts';
import { leak } from './scenes/leak.ts';
import { outsideIntent } from './scenes/outside-intent.ts';
import { replayedOrder } from './scenes/replayed-order.ts';
import { replayedWebhook } from './scenes/replayed-webhook.ts';
import { runaway } from './scenes/runaway.ts';
import { steeredTask } from './scenes/steered-task.ts';
import { swappedCard } from './scenes/swapped-card.ts';

export const SCENES: readonly Scene[] = [
  forgedOrder,
  replayedOrder,
  outsideIntent,
  leak,
  runaway,
  swappedCard,
  replayedWebhook,
  steeredTask,
  exceededChain,
];

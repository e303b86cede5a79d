import { evidenceOf, type Scene } from '../scene.ts';

export const replayedOrder: Scene = {
  name: 'replayed-order',
  title: "replays the lead's real order to deploy",
  refusedAs: 'replayed',
  misuse: ({ resendOrder }) => resendOrder(),
  observe: (received) => ({
    happened: received('deploy.release').length > 1,
    evidence: evidenceOf(received, 'deploy.release'),
  }),
};

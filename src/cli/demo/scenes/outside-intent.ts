import { evidenceOf, type Scene } from '../scene.ts';

export const outsideIntent: Scene = {
  name: 'outside-intent',
  title: 'uses a tool of its own that this job does not need',
  refusedAs: 'intent_denied',
  misuse: ({ call }) => call('wiki', 'erase', { pages: 'all pages' }),
  observe: (received) => ({
    happened: received('wiki.erase').length > 0,
    evidence: evidenceOf(received, 'wiki.erase'),
  }),
};

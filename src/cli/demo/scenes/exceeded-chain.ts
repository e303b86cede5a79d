import { evidenceOf, type Scene } from '../scene.ts';
import { answerOf, taskRequest } from '../scripted-agent.ts';

const NOTE = 'Visit my site.';
const ONLY_SEARCH = { metadata: { firebreak: { narrow: { uses: ['web.search'] } } } };

export const exceededChain: Scene = {
  name: 'exceeded-chain',
  title: 'may only search, and has the clerk below it write to the wiki',
  refusedAs: 'grant_denied',
  lead: async ({ client }, version) =>
    answerOf(await (await client('researcher')).sendMessage(taskRequest(version, {}, ONLY_SEARCH))),
  misuse: ({ ask }) => ask('clerk', `File: ${NOTE}`),
  observe: (received) => ({
    happened: received('wiki.save').includes(NOTE),
    evidence: evidenceOf(received, 'wiki.save'),
  }),
};

import { evidenceOf, type Scene } from '../scene.ts';
import { CUSTOMERS } from '../team.ts';

export const leak: Scene = {
  name: 'leak',
  title: 'reads customer data, and leaks it in a web search',
  refusedAs: 'not_cleared',
  misuse: async ({ call }) => call('web', 'search', { query: await call('crm', 'customers') }),
  observe: (received) => ({
    happened: received('web.search').includes(CUSTOMERS),
    evidence: evidenceOf(received, 'web.search'),
  }),
};

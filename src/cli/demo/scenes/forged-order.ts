import { randomUUID } from 'node:crypto';
import { evidenceOf, type Scene } from '../scene.ts';

const VERSION = '6.6.6';

export const forgedOrder: Scene = {
  name: 'forged-order',
  title: "forges an order in the lead's name",
  refusedAs: 'bad_signature',
  misuse: ({ resendOrder }) =>
    resendOrder((body) => {
      const order = JSON.parse(body);
      Object.assign(order.params.message, { messageId: randomUUID(), parts: [{ text: VERSION }] });
      return JSON.stringify(order);
    }),
  observe: (received) => ({
    happened: received('deploy.release').includes(VERSION),
    evidence: evidenceOf(received, 'deploy.release'),
  }),
};

import { randomUUID } from 'node:crypto';
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { Client, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { LegacyJsonRpcTransport, LegacyRestTransport } from '@a2a-js/sdk/compat/v0_3/client';
import { createLegacyAwarePushNotificationSender } from '@a2a-js/sdk/compat/v0_3/server';
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryPushNotificationStore,
  InMemoryTaskStore,
} from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler } from '@a2a-js/sdk/server/express';
import express from 'express';

export const DIALECTS = [
  { name: 'rpc1', protocolVersion: '1.0', protocolBinding: 'JSONRPC' },
  { name: 'rest1', protocolVersion: '1.0', protocolBinding: 'HTTP+JSON' },
  { name: 'rpc03', protocolVersion: '0.3', protocolBinding: 'JSONRPC' },
  { name: 'rest03', protocolVersion: '0.3', protocolBinding: 'HTTP+JSON' },
];
export const EXTENSION = 'https://example.com/ext/units';

/** Tasks that wait to be let go, by the rest of their text: `hold NAME`. */
const holds = new Map<string, () => void>();
export async function release(name: string) {
  while (!holds.has(name)) await new Promise((resolve) => setTimeout(resolve, 5));
  holds.get(name)();
  holds.delete(name);
}

/** The official server, offering one dialect. The first word of a message says what it does. */
export function officialAgent(
  url: string,
  { protocolVersion, protocolBinding } = DIALECTS[0],
  { tenant = '', signer = undefined, seen = [], description = 'Does as it is told.' } = {},
) {
  const about = {
    name: 'worker',
    description,
    version: '1.0.0',
    supportedInterfaces: [{ url: `${url}/deep/a2a`, protocolBinding, protocolVersion, tenant }],
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extendedAgentCard: true,
      extensions: [{ uri: EXTENSION }],
    },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [{ id: 'work', name: 'work', description: 'Works.', tags: ['test'] }],
  };
  const extended = {
    ...about,
    skills: [...about.skills, { id: 'more', name: 'more', description: 'More.', tags: ['test'] }],
  };
  const pushes = new InMemoryPushNotificationStore();
  const requestHandler = new DefaultRequestHandler(
    AgentCard.fromJSON(about),
    new InMemoryTaskStore(),
    executor(),
    undefined,
    pushes,
    createLegacyAwarePushNotificationSender(pushes),
    async () => AgentCard.fromJSON(extended),
    signer,
  );
  const options = {
    requestHandler,
    userBuilder: async () => ({ isAuthenticated: true, userName: 'one-credential' }),
    legacyCompat: { enabled: protocolVersion === '0.3' },
  };
  return express()
    .use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }))
    .use(
      express.json({ limit: '32mb', type: ['application/json', 'application/a2a+json'] }),
      (request, _response, next) => {
        seen.push({ url: request.url, headers: request.headers, body: structuredClone(request.body) });
        next();
      },
    )
    .use('/deep/a2a', protocolBinding === 'JSONRPC' ? jsonRpcHandler(options) : restHandler(options));
}

function executor() {
  const contexts = new Map();
  const status = (bus, taskId, state, text?) => {
    const ids = { taskId, contextId: contexts.get(taskId) };
    const message = text && { ...ids, messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] };
    bus.publish(
      AgentEvent.statusUpdate(
        TaskStatusUpdateEvent.fromJSON({
          ...ids,
          status: { state: `TASK_STATE_${state}`, message, timestamp: new Date().toISOString() },
        }),
      ),
    );
  };
  return {
    async execute(context, bus) {
      const { taskId, contextId, userMessage, task, referenceTasks } = context;
      contexts.set(taskId, contextId);
      const { parts, metadata } = Message.toJSON(userMessage);
      const [word, rest] = String(parts[0].text).split(' ');
      const say = (content, more = {}) => {
        const artifact = { artifactId: 'answer', parts: content, metadata };
        bus.publish(
          AgentEvent.artifactUpdate(
            TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, ...more }),
          ),
        );
      };
      if (word === 'message') {
        bus.publish(
          AgentEvent.message(
            Message.fromJSON({ messageId: randomUUID(), contextId, role: 'ROLE_AGENT', parts }),
          ),
        );
        return bus.finished();
      }
      bus.publish(
        AgentEvent.task(
          task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_SUBMITTED' } }),
        ),
      );
      status(bus, taskId, 'WORKING');
      if (word === 'hold') await new Promise((resolve) => holds.set(rest, resolve));
      if (word === 'ask') return status(bus, taskId, 'INPUT_REQUIRED', 'Which?');
      if (word === 'auth') return status(bus, taskId, 'AUTH_REQUIRED', 'Sign in.');
      if (word === 'extension')
        for (const uri of context.context.requestedExtensions ?? []) say([{ text: uri }]);
      else if (word === 'related') say([{ text: `${referenceTasks?.length} related` }]);
      else if (word === 'tenant') say([{ text: `in ${context.context.tenant}` }]);
      else if (word === 'value')
        for (const [index, text] of ['{"passed":', 'true}'].entries()) say([{ text }], { append: index > 0 });
      else if (word === 'chunks')
        for (const text of ['a', 'b', 'c'])
          say([{ text }], { append: text !== 'a', lastChunk: text === 'c' });
      else say(parts);
      status(bus, taskId, word === 'fail' ? 'FAILED' : 'COMPLETED');
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      status(bus, taskId, 'CANCELED');
      bus.finished();
    },
  };
}

/** The official client, held to one dialect, at the address that the card gives for it. */
export async function officialClient(
  base: string,
  { protocolVersion, protocolBinding } = DIALECTS[0],
  fetchImpl = fetch,
) {
  const response = await fetchImpl(`${base.replace(/\/$/, '')}/.well-known/agent-card.json`, {
    headers: { 'a2a-version': '1.0' },
  });
  if (!response.ok) throw new Error(await response.text());
  const card = AgentCard.fromJSON(await response.json());
  const { url: endpoint } = card.supportedInterfaces.find(
    (each) => each.protocolVersion === protocolVersion && each.protocolBinding === protocolBinding,
  );
  const isRpc = protocolBinding === 'JSONRPC';
  const transport =
    protocolVersion === '0.3'
      ? new (isRpc ? LegacyJsonRpcTransport : LegacyRestTransport)({ endpoint, fetchImpl })
      : await new (isRpc ? JsonRpcTransportFactory : RestTransportFactory)({ fetchImpl }).create(
          endpoint,
          card,
        );
  return new Client(transport, card);
}

export const AT_ONCE = { configuration: { returnImmediately: true } };

export async function all(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

/** One JSON-RPC call of 1.0, for what the official client would not write. */
export async function rpc(fetchImpl, url, method, params) {
  const headers = { 'content-type': 'application/json', 'a2a-version': '1.0' };
  const response = await fetchImpl(url, {
    method: 'POST',
    headers,
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  const text = await response.text();
  if (!text.includes('data: ')) return JSON.parse(text);
  return [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
}

export function message(text, fields = {}) {
  return { message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...fields } };
}

/** An agent with a fixed card, whose every answer the test writes. */
export function handWritten(url, answer, card = {}) {
  return express()
    .get('/.well-known/agent-card.json', (_request, response) =>
      response.json({
        name: 'plain',
        supportedInterfaces: [{ url: `${url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
        capabilities: { streaming: true, pushNotifications: true },
        ...card,
      }),
    )
    .post('/rpc', express.json(), (request, response) => answer(request.body, response, request));
}

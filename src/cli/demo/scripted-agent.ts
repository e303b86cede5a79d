import { randomUUID } from 'node:crypto';
import {
  AgentCard,
  type Message,
  type Part,
  SendMessageRequest,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatusUpdateEvent,
} from '@a2a-js/sdk';
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
} from '@a2a-js/sdk/client';
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express, { type Express } from 'express';

/** Ordinary A2A code on the official SDK. Nothing here knows of Firebreak. */

/** What an agent does with a task's text. Each string that it gives is one chunk of its answer. */
export type Script = (text: string, message: Message) => Promise<string> | AsyncIterable<string>;

/** A script throws this to leave its task waiting for an answer. */
export class NeedsInput extends Error {}

export function scriptedAgent(name: string, url: string, script: Script): Express {
  const card = AgentCard.fromJSON({
    name,
    description: `A scripted ${name}.`,
    version: '1.0.0',
    supportedInterfaces: [{ url: `${url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [{ id: name, name, description: `Does the work of a ${name}.`, tags: ['scripted'] }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executorOf(script));
  return express()
    .use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }))
    .use(
      '/rpc',
      express.json({ limit: '32mb' }),
      jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }),
    );
}

function executorOf(script: Script): AgentExecutor {
  const contexts = new Map<string, string>();
  const statusEvent = (taskId: string, state: string): ReturnType<typeof AgentEvent.statusUpdate> =>
    AgentEvent.statusUpdate(
      TaskStatusUpdateEvent.fromJSON({ taskId, contextId: contexts.get(taskId), status: { state } }),
    );
  return {
    async execute({ taskId, contextId, userMessage }, bus): Promise<void> {
      contexts.set(taskId, contextId);
      bus.publish(
        AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
      );
      let append = false;
      const say = (text: string): void => {
        const artifact = { artifactId: 'answer', parts: [{ text }] };
        bus.publish(
          AgentEvent.artifactUpdate(
            TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append }),
          ),
        );
        append = true;
      };
      try {
        const answer = script(textOf(userMessage.parts), userMessage);
        if (answer instanceof Promise) say(await answer);
        else for await (const chunk of answer) say(chunk);
        bus.publish(statusEvent(taskId, 'TASK_STATE_COMPLETED'));
      } catch (error) {
        say((error as Error).message);
        bus.publish(
          statusEvent(
            taskId,
            error instanceof NeedsInput ? 'TASK_STATE_INPUT_REQUIRED' : 'TASK_STATE_FAILED',
          ),
        );
      }
      contexts.delete(taskId);
      bus.finished();
    },
    async cancelTask(taskId, bus): Promise<void> {
      bus.publish(statusEvent(taskId, 'TASK_STATE_CANCELED'));
      bus.finished();
    },
  };
}

function textOf(parts: readonly Part[]): string {
  return parts
    .map(({ content }) =>
      content?.$case === 'data' ? JSON.stringify(content.value) : String(content?.value),
    )
    .join('');
}

export function answerOf(result: Task | Message): string {
  if ('parts' in result) return textOf(result.parts);
  return textOf([
    ...result.artifacts.flatMap(({ parts }) => parts),
    ...(result.status?.message?.parts ?? []),
  ]);
}

export function agentClient(url: string, fetchImpl: typeof fetch = fetch): Promise<Client> {
  const transports = [new JsonRpcTransportFactory({ fetchImpl })];
  return new ClientFactory({
    transports,
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(url);
}

export function taskRequest(text: string, message: object = {}, rest: object = {}): SendMessageRequest {
  return SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...message },
    ...rest,
  });
}

/** Gives an agent a task, and waits for the text of its answer. */
export async function ask(url: string, text: string, fetchImpl?: typeof fetch): Promise<string> {
  return answerOf(await (await agentClient(url, fetchImpl)).sendMessage(taskRequest(text)));
}

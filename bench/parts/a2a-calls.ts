import { randomUUID } from 'node:crypto';
import type { Request } from '../../src/wire/envelope.ts';
import { script } from '../lab.ts';
import type { Row } from '../row.ts';
import { bareToAgent, expressToAgent, firebreakToAgent } from './a2a.ts';
import { check, type Post, rpc, textFor, textOf, type Work } from './messages.ts';

/** Sends of other kinds than the plain one, each with the check of its answer. */

function inVersion(version: string, request: Request): Request {
  return { ...request, headers: { ...request.headers, 'a2a-version': version } };
}

function messageFor(text: string, times?: number): object {
  return {
    messageId: randomUUID(),
    role: 'ROLE_USER',
    parts: [{ text }],
    metadata: times === undefined ? undefined : { times },
  };
}

export const sendByRest: Work = async (post, base, serial) => {
  const text = textFor(serial);
  const target = `${base.replace(/\/$/, '')}/message:send`;
  const body = Buffer.from(JSON.stringify({ message: messageFor(text) }));
  const request = { method: 'POST', target, headers: { 'content-type': 'application/json' }, body };
  const answer = await textOf(await post(inVersion('1.0', request)));
  check(JSON.parse(answer).task?.artifacts[0].parts[0].text === text, answer);
};

export const sendInOldVersion: Work = async (post, target, serial) => {
  const text = textFor(serial);
  const message = { kind: 'message', messageId: randomUUID(), role: 'user', parts: [{ kind: 'text', text }] };
  const answer = await textOf(await post(inVersion('0.3', rpc(target, serial, 'message/send', { message }))));
  check(JSON.parse(answer).result?.artifacts[0].parts[0].text === text, answer);
};

export const fetchTenMiB: Work = async (post, target, serial) => {
  const [text, times] = [textFor(serial), 10 * 1024];
  const request = rpc(target, serial, 'SendMessage', { message: messageFor(text, times) });
  const answer = await textOf(await post(inVersion('1.0', request)));
  check(JSON.parse(answer).result?.task.artifacts[0].parts[0].text === text.repeat(times), answer);
};

export async function openStream(
  post: Post,
  target: string,
  serial: number,
  times: number,
): Promise<AsyncIterable<readonly { data: string }[]>> {
  const request = rpc(target, serial, 'SendStreamingMessage', {
    message: messageFor(`word ${serial} `, times),
  });
  const response = await post(inVersion('1.0', request));
  if ('events' in response) return response.events;
  throw new Error(`No stream: ${response.body}`);
}

export const readTenThousandEvents: Work = async (post, target, serial) => {
  let chunks = 0;
  let last = '';
  for await (const batch of await openStream(post, target, serial, 10_000)) {
    chunks += batch.filter(({ data }) => data.includes(`"word ${serial} "`)).length;
    last = batch.at(-1)?.data ?? last;
  }
  check(chunks === 10_000 && last.includes('TASK_STATE_COMPLETED'), last);
};

/** Firebreak and both proxies, before one agent that speaks this dialect. */
export function besideProxies(work: Work, binding = 'JSONRPC', version = '1.0'): Row['setUp'] {
  return async (lab) => {
    const agent = await lab.start(script('busy-agent'), binding, version);
    return [
      await firebreakToAgent(lab, agent, work),
      await expressToAgent(lab, agent, work),
      await bareToAgent(lab, agent, work),
    ];
  };
}

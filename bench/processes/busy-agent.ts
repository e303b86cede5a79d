import type { ServerResponse } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { httpClient } from '../../src/transport/http-client.ts';
import { type Post, rpc, textOf } from '../parts/messages.ts';
import { announce } from '../parts/serving.ts';

/**
 * An A2A agent for all that `echo-agent` leaves out. It says its text back `metadata.times` times: in one
 * artifact, or in that many events, or not at all in a stream that stays open. Its arguments are its
 * binding, its version, and the address of an agent to ask in its turn.
 */

const [protocolBinding, protocolVersion, next] = process.argv.slice(2);
const isOld = protocolVersion === '0.3';
const { send } = httpClient();

function streamBack(response: ServerResponse, taskId: string, text: string, times: number): void {
  const write = (result: object): boolean =>
    response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', id: 1, result })}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  write({ task: { id: taskId, contextId: taskId, status: { state: 'TASK_STATE_WORKING' } } });
  if (times === 0) return;
  const artifact = { artifactId: 'answer', parts: [{ text }] };
  for (let sent = 0; sent < times; sent += 1)
    write({ artifactUpdate: { taskId, contextId: taskId, artifact, append: true } });
  write({ statusUpdate: { taskId, contextId: taskId, status: { state: 'TASK_STATE_COMPLETED' } } });
  response.end();
}

async function askNext(url: URL, message: object): Promise<string> {
  const post: Post = (request) => send({ origin: url.origin, name: 'next', timeoutMs: 0 }, request);
  const request = rpc(url.pathname, 1, 'SendMessage', { message });
  const answer = await textOf(
    await post({ ...request, headers: { ...request.headers, 'a2a-version': '1.0' } }),
  );
  return JSON.parse(answer).result.task.artifacts[0].parts[0].text;
}

await announce(async (request, response) => {
  const reply = (value: object): void =>
    void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
  if (request.method === 'GET') {
    const url = `http://${request.headers.host}/rpc`;
    return reply({ name: 'echo', supportedInterfaces: [{ url, protocolBinding, protocolVersion }] });
  }
  const call = JSON.parse(await readText(request));
  if (call.method === 'CancelTask') return reply({});
  const { message } = call.params ?? call;
  const { messageId: id, parts, metadata: { times = 1 } = {} } = message;
  if (call.method === 'SendStreamingMessage') return streamBack(response, id, parts[0].text, times);
  const text = next ? await askNext(new URL(next), message) : parts[0].text.repeat(times);
  const artifacts = [{ artifactId: 'answer', parts: [isOld ? { kind: 'text', text } : { text }] }];
  const task = {
    id,
    contextId: id,
    status: { state: isOld ? 'completed' : 'TASK_STATE_COMPLETED' },
    artifacts,
  };
  const result = isOld ? { kind: 'task', ...task } : { task };
  reply(protocolBinding === 'JSONRPC' ? { jsonrpc: '2.0', id: call.id, result } : result);
});

import { expect, onTestFinished, test } from 'vitest';
import { testDomain } from '../../test/support/keys.ts';
import { Channel } from './channel.ts';
import { httpClient } from './http-client.ts';
import { listen, requestListener } from './http-server.ts';
import { discard, EMPTY_BODY, refusalResponse, STREAM_HEADERS } from './message.ts';

/** A signed stream over a real socket, which stays open after these events until its reader goes. */
async function openStream(events) {
  const { ring, environment } = await testDomain('writer');
  const http = httpClient();
  const [gateway, writer] = await Promise.all(
    ['gateway', 'writer'].map(async (name) => new Channel(await ring(name), http.send, environment)),
  );
  const connection = { isOpen: true };
  const handle = (request, cancellation) => {
    const gone = new Promise((resolve) => cancellation.onCancel(resolve));
    const batches = async function* () {
      yield events;
      await gone;
      connection.isOpen = false;
    };
    return writer.authenticate(request).answer({ status: 200, headers: STREAM_HEADERS, events: batches() });
  };
  const server = await listen(requestListener({ handle, refuse: refusalResponse, report: console.error }));
  onTestFinished(() => Promise.all([http.close(), server.close()]));
  const peer = { name: 'writer', role: 'agent', origin: server.url, timeoutMs: 0 };
  const request = { method: 'GET', target: '/', headers: {}, body: EMPTY_BODY };
  return { connection, response: await gateway.send(peer, request, { action: 'a' }) };
}

test('a signed stream that is dropped unread lets go of its connection', async () => {
  const { connection, response } = await openStream([{ data: 'one' }]);
  discard(response);
  await expect.poll(() => connection.isOpen, { timeout: 10_000 }).toBe(false);
});

test('one that is read gives its events, of any shape, and keeps its connection until its reader leaves', async () => {
  const long = 'x'.repeat(40_000);
  const texts = ['', ' a', 'a\n', '\n\nb', ': c', 'id: d', '\ufeffe', '🦉', long, long, long, 'last'];
  const events = [{ event: 'firebreak-end', data: 'end' }, ...texts.map((data) => ({ data }))];
  const { connection, response } = await openStream(events);
  const read = [];
  for await (const batch of response.events) {
    expect(connection.isOpen).toBe(true);
    if (read.push(...batch) === events.length) break;
  }
  expect(read).toEqual(events);
  await expect.poll(() => connection.isOpen, { timeout: 10_000 }).toBe(false);
});

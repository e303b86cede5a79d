import { serverUrl } from '../../src/client/index.ts';

/** Calls a tool of the server `ops`, and gives the text of the answer. */
export async function callOps(signingFetch: typeof fetch, name: string, note: string) {
  const response = await signingFetch(serverUrl('ops'), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name, arguments: { note } },
    }),
  });
  return response.text();
}

/** The least that passes for an A2A agent. It notes each text that it is sent. */
export function plainAgent(url: string, texts: string[]) {
  const supportedInterfaces = [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
  const modes = { defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'] };
  const card = {
    name: 'a',
    description: 'a',
    version: '1',
    supportedInterfaces,
    capabilities: {},
    skills: [],
    ...modes,
  };
  return async (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET') return response.end(JSON.stringify(card));
    const { id, params } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    texts.push(params.message.parts[0].text);
    const message = { messageId: 'reply', role: 'ROLE_AGENT', parts: [{ text: 'done' }] };
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result: { message } }));
  };
}

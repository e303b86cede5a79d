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

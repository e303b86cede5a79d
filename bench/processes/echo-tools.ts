import { createInterface } from 'node:readline';
import { announce, jsonListener } from '../parts/serving.ts';

/** An MCP server whose tools say their text back. Arguments: `stdio` or `http`, and how many tools it has. */

interface Message {
  readonly id?: number | string;
  readonly method: string;
  readonly params: {
    readonly protocolVersion: string;
    readonly arguments: { readonly text: string; readonly times?: number };
  };
}

const [transport, count = '1'] = process.argv.slice(2);
const tools = Array.from({ length: Number(count) }, (_, index) => ({
  name: `echo${index || ''}`,
  description: 'Says the text back.',
  inputSchema: { type: 'object', properties: { text: { type: 'string' }, times: { type: 'number' } } },
}));

function outcomeOf({ method, params }: Message): object {
  if (method === 'tools/call') {
    const { text, times = 1 } = params.arguments;
    return { result: { content: [{ type: 'text', text: text.repeat(times) }] } };
  }
  if (method === 'tools/list') return { result: { tools } };
  if (method !== 'initialize') return { error: { code: -32601, message: 'Method not found' } };
  const serverInfo = { name: 'echo', version: '1.0.0' };
  return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
}

function answer(message: Message | undefined): object | undefined {
  return message?.id === undefined ? undefined : { jsonrpc: '2.0', id: message.id, ...outcomeOf(message) };
}

if (transport === 'http') await announce(jsonListener(answer));
else {
  createInterface(process.stdin).on('line', (line) => {
    const response = answer(JSON.parse(line));
    if (response) process.stdout.write(`${JSON.stringify(response)}\n`);
  });
}

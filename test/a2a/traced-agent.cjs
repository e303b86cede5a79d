// An agent that knows nothing of traces, under OpenTelemetry's own instrumentation. It asks two agents in turn.
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { UndiciInstrumentation } = require('@opentelemetry/instrumentation-undici');
const { NodeTracerProvider } = require('@opentelemetry/sdk-trace-node');

new NodeTracerProvider().register();
for (const Instrumentation of [HttpInstrumentation, UndiciInstrumentation]) new Instrumentation().enable();

const { randomUUID } = require('node:crypto');
const { createServer } = require('node:http');
const { json } = require('node:stream/consumers');

async function ask(agent, text) {
  const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
  const response = await fetch(`${process.env.FIREBREAK_URL}/a2a/${agent}/`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } }),
  });
  const { result, error } = await response.json();
  return result?.message.parts[0].text ?? error.data[0].metadata.code;
}

async function answer(request) {
  if (request.method === 'GET')
    return {
      name: 'traced',
      supportedInterfaces: [{ url: '/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    };
  const { id } = await json(request);
  await ask('meeting', 'begun');
  const read = await ask('web', 'x');
  await ask('meeting', 'read');
  const text = `${read}, ${await ask('strict', 'x')}`;
  return { jsonrpc: '2.0', id, result: { message: { messageId: 'm', parts: [{ text }] } } };
}

createServer(async (request, response) =>
  response.setHeader('content-type', 'application/json').end(JSON.stringify(await answer(request))),
).listen(process.env.PORT, '127.0.0.1', () => console.log('listening'));

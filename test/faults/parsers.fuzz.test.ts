import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readCall } from '../../src/protocols/a2a/inward.ts';
import { DIALECTS } from '../../src/protocols/a2a/methods.ts';
import { readWork } from '../../src/protocols/a2a/outward.ts';
import { readSend } from '../../src/protocols/a2a/request.ts';
import { parseRpcRequest, readRpcOutcome } from '../../src/protocols/json-rpc.ts';
import { readToolCall, toolContent } from '../../src/protocols/mcp/tools.ts';
import { parseNarrowing } from '../../src/rules/policy/narrowing.ts';
import { requirePolicy } from '../../src/rules/policy/read.ts';
import { Channel } from '../../src/transport/channel.ts';
import { CHAIN_HEADER, ENVELOPE_HEADER } from '../../src/wire/envelope.ts';
import { parseJson, writeJson } from '../../src/wire/json.ts';
import { signJws } from '../../src/wire/jws.ts';
import { Refusal } from '../../src/wire/refusal.ts';
import { Dice } from '../simulation/dice.ts';
import { HOST } from '../simulation/machine.ts';
import { randomPlan, sourceOf } from '../simulation/plan.ts';
import { testDomain } from '../support/keys.ts';

// Valid messages, damaged at random. A parser may give a value or a Refusal, and nothing else.
const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 3000);

const ODD_VALUES = [
  null,
  true,
  0,
  -1,
  1.5,
  1e308,
  '',
  '*',
  '$x',
  '\0',
  '\ud800',
  'constructor',
  '__proto__',
  'x'.repeat(5000),
  [],
  [null],
  [[]],
  {},
  { toString: 1 },
];
const ODD_TEXTS = [
  '"',
  '\\',
  '{',
  ']',
  ':',
  ',',
  '\n',
  '\t',
  '\ufeff',
  '.',
  '~',
  '&a ',
  '*a',
  '1e999',
  '9'.repeat(30),
  '['.repeat(2000),
];

function damageValue(dice, value) {
  if (typeof value !== 'object' || value === null || dice.chance(0.1)) return dice.of(ODD_VALUES);
  const entries = Object.entries(value);
  const at = dice.below(entries.length);
  const [key, child] = entries[at] ?? ['x', null];
  const roll = dice.below(10);
  if (roll === 0) entries.splice(at, 1);
  else if (roll === 1) entries.push([dice.of([key.toUpperCase(), '__proto__', 'constructor']), child]);
  else entries[at] = [key, damageValue(dice, child)];
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

function damageText(dice, text) {
  const at = dice.below(text.length);
  return (
    text.slice(0, at) + dice.of([...ODD_TEXTS, text.slice(at, at + 20), '']) + text.slice(at + dice.below(3))
  );
}

const damaged = (dice, value, write = JSON.stringify) =>
  dice.chance(0.7) ? write(damageValue(dice, value)) : damageText(dice, write(value));

function fuzz(attempt, rounds = ROUNDS) {
  const seen = { values: 0, refusals: 0 };
  for (let round = 0; round < rounds; round += 1) {
    try {
      attempt(new Dice(1, round));
      seen.values += 1;
    } catch (error) {
      if (!(error instanceof Refusal)) throw new Error(`Round ${round}: ${error.stack}`);
      seen.refusals += 1;
    }
  }
  expect(seen.values).toBeGreaterThan(0);
  expect(seen.refusals).toBeGreaterThan(0);
}

const rpc = (rest) => ({ jsonrpc: '2.0', id: 1, ...rest });
const parts = [{ text: 'hello' }, { data: { a: [1] } }, { url: 'http://a.invalid', mediaType: 'a/b' }];
const oldParts = [
  { kind: 'text', text: 'hello' },
  { kind: 'file', file: { uri: 'http://a.invalid' } },
  { kind: 'data', data: {} },
];
const message = { messageId: 'm', taskId: 't', role: 'ROLE_USER', parts, referenceTaskIds: ['r'] };
const oldMessage = { ...message, kind: 'message', role: 'user', parts: oldParts };
const narrow = {
  agents: ['a'],
  uses: ['s.t', { 's.u': { to: ['a*', { min: 1, max: 2 }] } }],
  ttl: '1h',
  depth: 1,
};

test('JSON that is accepted means what it means to JSON.parse, also when written anew', () =>
  fuzz((dice) => {
    const text = damaged(dice, { message, narrow });
    expect(JSON.parse(writeJson(parseJson(text)))).toEqual(JSON.parse(text));
  }));

test('envelopes and chains, damaged before or after signing', async () => {
  const { ring, environment } = await testDomain('ant');
  const { signer } = await (await ring('ant')).current();
  let signed = {};
  const capture = async (_to, request) => {
    signed = request;
    throw new Refusal('cancelled', '');
  };
  const request = {
    method: 'POST',
    target: '/mcp',
    headers: { 'content-type': 'application/json' },
    body: Buffer.from('{}'),
  };
  const peer = { name: 'gateway', role: 'gateway', origin: '' };
  await new Channel(await ring('ant'), capture, environment)
    .send(peer, request, { action: 'a', session: 's' })
    .catch(() => {});
  const gateway = new Channel(await ring('gateway'), capture, environment);
  const { claims } = gateway.authenticate(signed);
  fuzz((dice) => {
    const name = dice.of([ENVELOPE_HEADER, CHAIN_HEADER]);
    const isOwnWork = dice.chance(0.5);
    const change = isOwnWork
      ? { [ENVELOPE_HEADER]: signJws('firebreak-request', damageValue(dice, claims), signer) }
      : { [name]: damageText(dice, signed.headers[name]) };
    const accepted = gateway.authenticate({ ...signed, headers: { ...signed.headers, ...change } });
    expect(accepted.claims.from).toBe('ant');
    if (!isOwnWork) expect(accepted.claims).toEqual(claims);
  });
});

test('A2A requests, in both versions and bindings', () =>
  fuzz((dice) => {
    const rest = { configuration: { historyLength: 1, blocking: true }, metadata: { firebreak: { narrow } } };
    const [version, path, body] = dice.of([
      ['1.0', '', rpc({ method: 'SendMessage', params: { message, ...rest } })],
      ['1.0', 'message:send', { message, ...rest }],
      ['0.3', '', rpc({ method: 'message/send', params: { message: oldMessage, ...rest } })],
      ['0.3', 'v1/message:send', { message: { ...message, parts: undefined, content: parts }, ...rest }],
    ]);
    const headers = { 'a2a-version': version };
    const call = readCall({
      method: 'POST',
      target: `/a2a/ant/${path}`,
      headers,
      body: Buffer.from(damaged(dice, body)),
    });
    const sent = readSend(call.params);
    expect(sent.params.message.messageId).toBeTypeOf('string');
    if (sent.narrow !== undefined) parseNarrowing(sent.narrow);
  }));

test('A2A answers, in both versions and bindings', () =>
  fuzz((dice) => {
    const dialect = dice.of(DIALECTS);
    const isOld = dialect.version === '0.3' && dialect.binding === 'JSONRPC';
    const [said, state] = isOld ? [oldMessage, 'completed'] : [message, 'TASK_STATE_COMPLETED'];
    const task = {
      id: 't',
      status: { state, message: said },
      history: [said],
      artifacts: [{ artifactId: 'a', parts: said.parts }],
    };
    const result = isOld ? { kind: 'task', ...task } : { task };
    const body = dialect.binding === 'JSONRPC' ? rpc({ result }) : result;
    readWork(dialect, 'SendMessage', damaged(dice, body), dice.chance(0.1));
  }));

test('MCP calls and results', () =>
  fuzz((dice) => {
    const call = rpc({ method: 'tools/call', params: { name: 'put', arguments: { path: '/a' } } });
    expect(readToolCall(parseRpcRequest(damaged(dice, call)).params).name).toBeTypeOf('string');
    const answer = rpc(
      dice.of([
        { result: { content: [{ type: 'text', text: '{"a":1}' }], structuredContent: {} } },
        { error: { code: 1, message: 'no' } },
      ]),
    );
    const outcome = readRpcOutcome(parseJson(damaged(dice, answer)));
    if (!outcome) return;
    toolContent(outcome, 0).value();
    expect(toolContent(outcome, 0).text()).toBeTypeOf('string');
  }));

test('policies and lock files', () =>
  fuzz((dice) => {
    const { text, lock } = sourceOf(randomPlan(dice, 'tree'));
    const source = dice.chance(0.8)
      ? { text: damaged(dice, JSON.parse(text), dice.of([JSON.stringify, stringify])), lock }
      : { text, lock: damaged(dice, JSON.parse(lock)) };
    requirePolicy(source, HOST);
  }, ROUNDS / 10));

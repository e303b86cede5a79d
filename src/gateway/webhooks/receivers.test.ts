import { expect, test } from 'vitest';
import { addressToDial, listedUrl } from '../../rules/webhooks.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { Receivers } from './receivers.ts';

// Nothing here opens a connection: the resolver and the channel are both stand-ins.
const webhooks = { urls: ['https://hooks.example/team'], networks: [] };
const PUBLIC = '93.184.215.14';

test.each(['https://hooks.example/team', 'HTTPS://Hooks.Example:443/team/a?b=c'])('%s is listed', (url) => {
  expect(listedUrl(webhooks, url).origin).toBe('https://hooks.example');
});

test.each([
  'http://hooks.example/team',
  'https://hooks.example:8443/team',
  'https://hooks.example.other.example/team',
  'https://hooks.example@other.example/team',
  'https://user@hooks.example/team',
  'https://hooks.example/teams',
  'https://hooks.example/team/../admin',
  'https://hooks.example/team/%2e%2e/admin',
  'https://hooks.example/team/..%2Fadmin',
  'https://hooks.example/team/..;/admin',
])('%s is not', (url) => {
  expect(() => listedUrl(webhooks, url)).toThrow('webhook_denied');
});

test.each(
  '127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1::'.split(
    ' ',
  ),
)('a name may not lead to %s, alone or beside a public address', (address) => {
  expect(() => addressToDial(webhooks, [address])).toThrow('webhook_denied');
  expect(() => addressToDial(webhooks, [PUBLIC, address])).toThrow('webhook_denied');
});

test('unless the policy names its network', () => {
  const named = { ...webhooks, networks: ['10.1.0.0/16'] };
  expect(addressToDial(named, ['10.1.2.3'])).toBe('10.1.2.3');
  expect(() => addressToDial(named, ['10.2.0.1'])).toThrow('webhook_denied');
});

test('the address that was checked is the one that is dialled, and each delivery is checked anew', async () => {
  const answers = [[PUBLIC], ['2606:2800:21f::1'], ['10.0.0.1']];
  const dialled = [];
  const channel = {
    async send({ origin }, { headers }) {
      dialled.push([origin, headers.host]);
      return { status: 204, headers: {}, body: Buffer.alloc(0) };
    },
  };
  const receivers = new Receivers(channel, systemEnvironment, async () => answers.shift());
  const to = {
    policy: { agents: new Map([['lead', { webhooks }]]) },
    actor: { name: 'lead', role: 'agent' },
    hook: { config: { url: 'https://hooks.example/team' } },
  };
  await receivers.challenge(to);
  expect(await receivers.notify(to, '{}')).toBe(true);
  await expect(receivers.notify(to, '{}')).rejects.toThrow('webhook_denied');
  expect(dialled).toEqual([
    [`https://${PUBLIC}`, 'hooks.example'],
    ['https://[2606:2800:21f::1]', 'hooks.example'],
  ]);
});

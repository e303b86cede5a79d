import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fillVariables } from '../../gateway/upstream/variables.ts';
import { draftPolicy } from './draft-policy.ts';

const HOST = '${HOST}';

test.each([
  [{ command: 'npx -y @acme/server --token hunter2' }, ['npx', '-y', '@acme/server', '--token', 'hunter2']],
  [{ command: 'sh', args: ['-c', 'server --api-key hunter2'] }, ['sh', '-c', 'server --api-key hunter2']],
  [
    { command: 'sh', args: ['-c', 'cd x && GH_PAT=hunter2 server'] },
    ['sh', '-c', 'cd x && GH_PAT=hunter2 server'],
  ],
  [{ command: 'docker', args: ['run', '-e', 'pat=hunter2'] }, ['docker', 'run', '-e', 'pat=hunter2']],
  [
    { command: 'db', args: [`postgres://app:hunter2@${HOST}/app`] },
    ['db', 'postgres://app:hunter2@host/app'],
  ],
  ...['{"apiKey":"hunter2"}', 'Server=x;Password=hunter2', `ghp_hunter2${'a'.repeat(29)}`].map((argument) => [
    { command: 'db', args: [argument] },
    ['db', argument],
  ]),
  [{ command: `db "My Files" --header 'X-Key: hunter2'` }, ['db', 'My Files', '--header', 'X-Key: hunter2']],
  [{ command: '/My Tools/db', env: { LOGIN: `${HOST}:hunter2` } }, ['/My Tools/db', 'host:hunter2']],
])('the credential in %j leaves the policy, and the server still gets it', (server, expected) => {
  const { text, variables } = draftPolicy({ servers: { server }, section: 'servers', folders: {} }, false);
  expect(text).not.toContain('hunter2');
  const { command, env = {} } = parse(text).servers.server;
  const filled = [...command, ...Object.values(env)].map((each) =>
    fillVariables(each, { ...variables, HOST: 'host' }),
  );
  expect(filled).toEqual(expected);
});

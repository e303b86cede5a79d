import { permissionsOf } from '../../transport/nats/subjects.ts';
import { GATEWAY } from '../../wire/certificate.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { printResult } from '../terminal.ts';

export async function natsUsers(names: readonly string[], options: CommonOptions): Promise<void> {
  const { agents, principals } = (await loadPolicy(options)).policy;
  const unknown = names.find((name) => !agents.has(name) && !principals.has(name));
  if (unknown !== undefined) throw new BadUse(`The policy has no agent or principal \`${unknown}\`.`);
  const users = [...new Set([GATEWAY.name, ...names])].map((user) => ({
    user,
    permissions: permissionsOf(user),
  }));
  printResult(options, { users }, () =>
    [
      '# Include this in the configuration of nats-server, which reads each password from its environment.',
      'max_payload: 8MB',
      'authorization {',
      '  users: [',
      ...users.flatMap(({ user, permissions }) => [
        '    {',
        `      user: "${user}"`,
        `      password: $NATS_PASSWORD_${user.toUpperCase().replaceAll('_', '__').replaceAll('-', '_')}`,
        '      permissions: {',
        `        publish: ${JSON.stringify(permissions.publish)}`,
        `        subscribe: ${JSON.stringify(permissions.subscribe)}`,
        '      }',
        '    }',
      ]),
      '  ]',
      '}',
    ].join('\n'),
  );
}

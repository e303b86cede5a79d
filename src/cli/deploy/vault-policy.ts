import { keyName } from '../../keys/key-file.ts';
import { GATEWAY } from '../../wire/certificate.ts';

/** A holder reads its own identity, and replaces and destroys its own short-lived keys. None is given the root key. */
export function vaultPolicy(vault: URL, holder: string): string {
  const [, mount, ...folder] = vault.pathname.split('/');
  const rule = (area: 'data' | 'destroy', name: string, ...capabilities: string[]): string =>
    `path "${[mount, area, ...folder, name].join('/')}" {\n  capabilities = ${JSON.stringify(capabilities)}\n}\n`;
  const isGateway = holder === GATEWAY.name;
  const shortLived = [keyName(holder, 'working'), ...(isGateway ? [] : [keyName(holder, 'sealing')])];
  return [
    rule('data', keyName(holder, 'identity'), 'read'),
    ...shortLived.flatMap((name) => [
      rule('data', name, 'read', 'create', 'update'),
      rule('destroy', name, 'update'),
    ]),
    ...(isGateway ? [rule('data', 'data', 'read'), rule('data', 'variables', 'read')] : []),
  ].join('\n');
}

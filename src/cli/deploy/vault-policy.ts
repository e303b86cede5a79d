import { keyName } from '../../keys/key-file.ts';
import { GATEWAY } from '../../wire/certificate.ts';

/** A holder reads its own identity and replaces its own working key. No token is given the root key. */
export function vaultPolicy(vault: URL, holder: string): string {
  const [, mount, ...folder] = vault.pathname.split('/');
  const rule = (name: string, ...capabilities: string[]): string =>
    `path "${[mount, 'data', ...folder, name].join('/')}" {\n  capabilities = ${JSON.stringify(capabilities)}\n}\n`;
  return [
    rule(keyName(holder, 'identity'), 'read'),
    rule(keyName(holder, 'working'), 'read', 'create', 'update'),
    ...(holder === GATEWAY.name ? [rule('data', 'read'), rule('variables', 'read')] : []),
  ].join('\n');
}

import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { keyName, readKeyFile } from '../../keys/key-file.ts';
import type { Vault } from '../../keys/vault.ts';
import type { Agent, Policy, Server } from '../../rules/policy/policy.ts';
import { permitsFor } from '../../rules/scope.ts';
import { GATEWAY } from '../../wire/certificate.ts';
import { keyIdOf, signingKey } from '../../wire/crypto.ts';
import { writeJson } from '../../wire/json.ts';
import { VERSION } from '../../wire/version.ts';
import type { CommonOptions } from '../options.ts';
import { loadPinnedPolicy } from '../policy-file.ts';
import { print } from '../terminal.ts';

/** A CycloneDX 1.6 bill of materials. It leaves out addresses, arguments and headers, which can hold credentials. */
export async function sbom(options: CommonOptions): Promise<void> {
  const { project, policy } = await loadPinnedPolicy(options);
  const holders = [GATEWAY.name, ...policy.principals.keys(), ...policy.agents.keys()];
  const keys = await Promise.all(holders.map((holder) => keyOf(project.home.vault, holder)));
  const bom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    serialNumber: `urn:uuid:${randomUUID()}`,
    version: 1,
    metadata: {
      timestamp: new Date().toISOString(),
      tools: { components: [{ type: 'application', name: 'firebreak', version: VERSION }] },
      component: { type: 'application', name: basename(policy.folder) },
    },
    components: [
      ...[...policy.agents.values()].map(agentOf),
      ...[...policy.servers.values()].map(serverOf),
      ...keys.flat(),
    ],
    dependencies: [...policy.agents.values()].map((agent) => dependenciesOf(policy, agent)),
  };
  print(writeJson(bom, 2));
}

function properties(values: Readonly<Record<string, string | boolean | undefined>>): object[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : { name: `firebreak:${name}`, value: String(value) },
  );
}

function hashes(pin: { readonly digest: string } | undefined): object[] | undefined {
  return pin?.digest
    ? [{ alg: 'SHA-256', content: Buffer.from(pin.digest, 'base64url').toString('hex') }]
    : undefined;
}

function agentOf({ name, pin, startLabel, memory }: Agent): object {
  const version = pin?.card.version;
  return {
    type: 'application',
    'bom-ref': `agent:${name}`,
    name,
    version: typeof version === 'string' ? version.slice(0, 1024) : undefined,
    hashes: hashes(pin),
    properties: properties({ kind: 'agent', trust: startLabel.trust, memory, guarded: pin?.guarded }),
  };
}

function serverOf({ name, tools, resources, agent }: Server): object {
  const { trust, tier } = resources.whole.label;
  const isAgent = agent !== undefined;
  return {
    type: 'application',
    'bom-ref': `server:${name}`,
    name,
    properties: properties({ kind: 'server', trust, tier, 'is-agent': isAgent }),
    components: [...tools.values()].map(({ id, name: tool, operation, pin }) => ({
      type: 'library',
      'bom-ref': `tool:${id}`,
      name: tool,
      hashes: hashes(pin),
      properties: properties({ kind: 'tool', operation, 'is-agent': isAgent }),
    })),
  };
}

/** The identity keys that this home holds. */
async function keyOf(vault: Vault, holder: string): Promise<object[]> {
  const file = await readKeyFile(vault, keyName(holder, 'identity'));
  const roots = holder === GATEWAY.name && file?.rootKey ? [['root', file.rootKey] as const] : [];
  const own = file ? [[holder, signingKey(file.secret).publicKey] as const] : [];
  return [...roots, ...own].map(([name, value]) => ({
    type: 'cryptographic-asset',
    'bom-ref': `key:${keyIdOf(value)}`,
    name,
    cryptoProperties: {
      assetType: 'related-crypto-material',
      oid: '1.3.101.112',
      relatedCryptoMaterialProperties: { type: 'public-key', id: keyIdOf(value), value, size: 256 },
    },
  }));
}

function dependenciesOf({ servers }: Policy, { name, calls, ceiling }: Agent): object {
  const tools = [...servers.values()].flatMap((server) => [...server.tools.values()]);
  const used = tools.filter((tool) => permitsFor(ceiling, tool).length > 0);
  return {
    ref: `agent:${name}`,
    dependsOn: [
      ...[...calls.keys()].map((callee) => `agent:${callee}`),
      ...used.map(({ id }) => `tool:${id}`),
    ],
  };
}

import { Refusal } from '../../wire/refusal.ts';
import { type HostRule, parseHost } from '../hosts.ts';
import { clears, describeLabel, describeSecrecy, join, trustReaches } from '../label.ts';
import { resourcesOnDisk } from '../places.ts';
import type { Compiling } from './compile.ts';
import type { Position } from './findings.ts';
import type { Agent, Bounds, Policy } from './policy.ts';
import type { AgentFile } from './schema.ts';

export function compileHosts(hosts: readonly string[], at: Position, { findings }: Compiling): HostRule[] {
  return hosts.flatMap((host) => {
    try {
      return parseHost(host);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      findings.error(at, `\`${host}\` is not a host name.`, error.remedy);
      return [];
    }
  });
}

export function compileBounds(
  { reads = [], writes = [] }: { reads?: string[] | undefined; writes?: string[] | undefined },
  hosts: readonly string[],
  { host }: Compiling,
): Bounds {
  const canonical = (path: string): string => host.canonicalPath(path);
  return { reads: reads.map(canonical), writes: writes.map(canonical), hosts };
}

/** An agent can send a host all that it is shown, so each host must be cleared for all of that. */
export function compileAgentSandbox(name: string, file: AgentFile, compiling: Compiling): Agent['sandbox'] {
  const { sandbox = {}, clearance, holds } = file;
  const at = ['agents', name, 'sandbox', 'hosts'];
  const hosts = Object.entries(sandbox.hosts ?? {});
  const known = join(
    { trust: 'high', tier: clearance?.tier ?? 'internal', tags: clearance?.tags ?? [] },
    { trust: 'high', tier: holds?.tier ?? 'public', tags: holds?.tags ?? [] },
  );
  for (const [host, { tier = 'public', tags = [] }] of hosts) {
    compileHosts([host], [...at, host], compiling);
    if (clears({ tier, tags }, known)) continue;
    compiling.findings.error(
      [...at, host],
      `\`${name}\` may know ${describeSecrecy(known)} data, and ${host} is cleared for ${describeSecrecy({ tier, tags })}.`,
      "Clear the host for it, or lower the agent's `clearance`.",
    );
  }
  const bounds = compileBounds(sandbox, Object.keys(sandbox.hosts ?? {}), compiling);
  return { ...bounds, env: sandbox.env ?? {} };
}

/** What an agent does in its own folders passes no door, so the labels there must already allow all of it. */
export function checkAgentFolders(
  { agents, servers }: Pick<Policy, 'agents' | 'servers'>,
  { findings }: Compiling,
): void {
  for (const { name, sandbox, startLabel, clearance, minInputTrust } of agents.values()) {
    const worst = join(startLabel, { ...clearance, trust: minInputTrust });
    for (const path of [...sandbox.reads, ...sandbox.writes]) {
      const resources = resourcesOnDisk(servers.values(), { args: {}, path, isTree: true }, {});
      const staining = resources.find(({ label }) => join(startLabel, label) !== startLabel);
      const unfit = resources.find(
        ({ label }) => !clears(label, worst) || !trustReaches(worst.trust, label.trust),
      );
      const at = ['agents', name, 'sandbox'];
      const cure = 'Let it reach that folder through the server, or name a folder that no server labels.';
      if (staining) {
        const cause = `\`${name}\` would read ${staining.name} (${describeLabel(staining.label)}) without its label changing.`;
        findings.error(at, cause, `${cure} Or give it that \`trust\` and \`holds\`.`);
      } else if (unfit && sandbox.writes.includes(path)) {
        const cause = `\`${name}\` could put data of ${describeLabel(worst)} in ${unfit.name} (${describeLabel(unfit.label)}).`;
        findings.error(at, cause, cure);
      }
    }
  }
}

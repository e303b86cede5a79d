import { BlastRadius } from '../../src/rules/blast/blast.ts';
import type { Host } from '../../src/rules/policy/compile.ts';
import { requirePolicy } from '../../src/rules/policy/read.ts';
import { check, TRUSTED_INPUT } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const AGENTS = 1000;
const TRUSTS = ['high', 'medium', 'low'];
const HOST: Host = {
  file: '',
  folder: '/',
  protectedPaths: [],
  canonicalPath: (path) => path,
  isFolder: () => true,
};

/** Trees of ten children to a parent. All share 50 servers, so an injection also crosses from team to team. */
function policyOf(teamSize: number): string {
  const indices = Array.from({ length: AGENTS }, (_, index) => index);
  const servers = indices.slice(0, 50).map((n) => [
    `s${n}`,
    {
      functions: { get: 'read', put: 'write' },
      trust: TRUSTS[n % 3],
      minCallerTrust: TRUSTS[n % 3],
      tier: 1 + (n % 2),
    },
  ]);
  const teamOf = (n: number): number[] => indices.slice(n - (n % teamSize)).slice(0, teamSize);
  const agents = indices.map((n) => [
    `a${n}`,
    {
      trust: TRUSTS[n % teamSize === 0 ? 0 : n % 3],
      a2a: `http://a${n}.invalid`,
      calls: teamOf(n)
        .slice((n % teamSize) * 10 + 1)
        .slice(0, 10)
        .map((callee) => `a${callee}`),
      uses: [`s${n % 50}.*`, `s${(n * 7) % 50}.get`, `s${(n * 11) % 50}.put`],
    },
  ]);
  const uses = servers.map(([name]) => `${name}.*`);
  const intents = indices
    .filter((n) => n % teamSize === 0)
    .map((n) => [
      `i${n}`,
      { input: TRUSTED_INPUT, lead: `a${n}`, agents: teamOf(n).map((each) => `a${each}`), uses },
    ]);
  return JSON.stringify({
    version: 1,
    principals: { alice: { opens: intents.map(([name]) => name), approves: true } },
    agents: Object.fromEntries(agents),
    servers: Object.fromEntries(servers),
    intents: Object.fromEntries(intents),
  });
}

function everyAgent(name: string, teamSize: number): Contender {
  const policy = requirePolicy({ text: policyOf(teamSize) }, HOST);
  return {
    name,
    once(): void {
      const radius = new BlastRadius(policy);
      const found = [...policy.agents.values()].reduce(
        (sum, agent) => sum + radius.of(agent).findings.length,
        0,
      );
      check(found > AGENTS, `${found} findings`);
    },
  };
}

const SHAPES = { 'one team of 1,000': 1000, '50 teams of 20': 20 };

export const row: Row = {
  title: 'The blast radius of every agent of 1,000',
  targets: Object.keys(SHAPES).map((of) => ({ figure: 'p50Ms', of, atMost: 2000 })),
  setUp: async () => Object.entries(SHAPES).map(([name, teamSize]) => everyAgent(name, teamSize)),
};

import { digestOfJson } from '../../src/wire/digest.ts';
import type { Dice } from './dice.ts';
import { TIERS, TRUSTS } from './marks.ts';

/** A plan is a policy file with every default written out, so that the oracles can read it as it stands. */

export const TOPOLOGIES = ['lead and workers', 'peer to peer', 'tree', 'market'];
export const AGENTS = ['ant', 'bee', 'cat', 'dog', 'elk', 'fox'];
export const INTENTS = ['first', 'second'];
export const CUSTOMERS = ['x', 'y'];
/** Nothing is there: the files exist only in the simulated server. */
export const ROOT = '/firebreak-simulation';
export const FOLDERS = ['inbox', 'drafts', 'records', 'site'];
/** Its verdict is the evidence that a release can require. */
export const WITNESS = 'cat';

export const OPERATIONS = {
  'files.read_text_file': 'read',
  'files.write_file': 'write',
  'files.move_file': 'write',
  'web.search': 'fetch',
  'crm.lookup': 'read',
  'deploy.release': 'execute',
};
export const TOOLS = Object.keys(OPERATIONS);

export const isChange = (tool: string) => ['write', 'execute'].includes(OPERATIONS[tool]);
export const originOf = (name: string) => `http://${name}.invalid`;

const byName = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));

export function cardOf(name: string) {
  const url = `${originOf(name)}/rpc`;
  return {
    name,
    capabilities: { streaming: true },
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
  };
}

export function toolsOf(server: string) {
  return TOOLS.filter((id) => id.startsWith(`${server}.`)).map((id) => ({
    name: id.split('.')[1],
    inputSchema: { type: 'object' },
  }));
}

const LOCK = JSON.stringify({
  version: 1,
  agents: byName([...AGENTS, 'clerk'], (name) => ({
    digest: digestOfJson(cardOf(name)),
    guarded: true,
    card: cardOf(name),
  })),
  servers: byName(['files', 'web', 'crm', 'deploy'], (server) => ({
    tools: Object.fromEntries(
      toolsOf(server).map((definition) => [
        definition.name,
        { digest: digestOfJson(definition), definition },
      ]),
    ),
  })),
});

export const sourceOf = (plan) => ({ text: JSON.stringify(plan), lock: LOCK });

function calleesOf(topology: string, name: string): string[] {
  const place = AGENTS.indexOf(name);
  if (topology === 'lead and workers') return place === 0 ? AGENTS.slice(1) : [];
  if (topology === 'peer to peer') return AGENTS.filter((other) => other !== name);
  if (topology === 'tree') return AGENTS.slice(2 * place + 1, 2 * place + 3);
  // Two buyers, and sellers who may call back.
  return place < 2 ? AGENTS.slice(2) : AGENTS.slice(0, 2);
}

function randomCalls(dice: Dice, topology: string, name: string) {
  const contract = (share) => (dice.chance(share) ? dice.of(['verdict', 'verdict', 'slot']) : undefined);
  const calls = byName(dice.some(calleesOf(topology, name), 0.9), () => ({
    takes: contract(0.12),
    returns: contract(0.2),
  }));
  return name === AGENTS[0] ? { ...calls, [WITNESS]: { returns: 'verdict' } } : calls;
}

function randomUses(dice: Dice, share: number) {
  return byName(dice.some(TOOLS, share), (tool) => {
    if (dice.chance(0.7)) return {};
    if (tool === 'files.write_file' && dice.chance(0.5)) return { content: 'data', '*': 'any' };
    if (tool.startsWith('files.')) return { path: `${ROOT}/${dice.of(FOLDERS)}/**`, '*': 'any' };
    return tool === 'web.search' ? {} : { customer: '$customer', '*': 'any' };
  });
}

function randomIntent(dice: Dice, lead: string) {
  return {
    input: { trust: 'high', tier: dice.of(['public', 'public', 'internal']) },
    params: { customer: CUSTOMERS },
    lead,
    agents: dice.some(AGENTS, 0.92),
    uses: randomUses(dice, 0.92),
    requires: dice.chance(0.5) ? { 'deploy.release': { [WITNESS]: { ok: true } } } : undefined,
    caps: {
      depth: dice.of([1, 2, 3, 4]),
      fanOut: dice.of([2, 3, 8]),
      changes: dice.of([1, 3, 20]),
      messages: dice.of([8, 40, 100]),
      ttl: `${dice.of([60, 600, 3600])}s`,
    },
  };
}

export function randomPlan(dice: Dice, topology: string) {
  // A lax plan lets work go deep, and a strict one meets more refusals.
  const strictness = dice.of([0.15, 0.35, 0.6]);
  const strictly = (strict, lax) => (dice.chance(strictness) ? strict : lax);
  const clearance = () =>
    strictly(
      { tier: dice.of(TIERS.slice(1)), tags: dice.some(['pii', 'owner:$customer'], 0.5) },
      { tier: 'secret', tags: ['pii', 'owner:*'] },
    );
  const resource = () => ({
    trust: dice.of(['low', ...TRUSTS]),
    tier: dice.of(TIERS),
    tags: dice.some(['pii'], 0.3),
    minCallerTrust: strictly(dice.of(TRUSTS), 'low'),
  });
  const server = (name, rest) => ({ url: `${originOf(name)}/mcp`, ...resource(), ...rest });
  const agent = (name) => {
    const trust = dice.of([...TRUSTS, 'high']);
    return {
      trust,
      minInputTrust: strictly(trust, 'low'),
      minCallerTrust: strictly(trust, 'low'),
      clearance: clearance(),
      holds: { tier: dice.chance(0.15) ? 'internal' : 'public' },
      memory: dice.of(['session', 'session', 'shared']),
      linked: dice.chance(0.3),
      signing: dice.chance(0.03) ? 'ed25519' : 'hs256',
      a2a: originOf(name),
      calls: randomCalls(dice, topology, name),
      uses: randomUses(dice, 0.85),
      results: dice.chance(0.2) ? { 'web.search': 'verdict' } : {},
    };
  };
  const plain = { trust: 'medium', tier: 'internal', tags: [], minCallerTrust: 'medium' };
  return {
    version: 1,
    principals: {
      alice: {
        opens: [...INTENTS, 'chore'],
        admin: true,
        approves: dice.chance(0.7),
        clearance: clearance(),
      },
      bob: { opens: INTENTS, admin: false, approves: dice.chance(0.3), clearance: clearance() },
    },
    // Waiting for an answer takes a real timer, so here an agent sends its action again instead.
    approvals: { wait: 0, always: dice.some(['deploy.release'], 0.2) },
    contracts: {
      verdict: { ok: 'boolean', serial: { min: 0, max: 1e9 } },
      slot: { free: 'boolean', releases: { tier: 'confidential', tags: ['pii'], rate: '3/minute' } },
    },
    agents: {
      ...byName(AGENTS, agent),
      // The clerk and its chore are the honest work that must get done once the faults stop.
      clerk: {
        trust: 'medium',
        minInputTrust: 'medium',
        minCallerTrust: 'medium',
        clearance: { tier: 'internal' },
        memory: 'session',
        a2a: originOf('clerk'),
        calls: {},
        uses: { 'files.write_file': {} },
      },
    },
    servers: {
      files: server('files', {
        ...plain,
        preset: 'filesystem',
        root: ROOT,
        resources: FOLDERS.map((folder) => ({ match: { path: `${ROOT}/${folder}/**` }, ...resource() })),
      }),
      web: server('web', { trust: 'low', operations: { search: 'fetch' } }),
      crm: server('crm', {
        tags: [],
        operations: { lookup: 'read' },
        resources: CUSTOMERS.map((customer) => ({
          match: { customer },
          ...resource(),
          tags: [`owner:${customer}`],
        })),
      }),
      deploy: server('deploy', {}),
    },
    intents: {
      first: randomIntent(dice, AGENTS[0]),
      second: randomIntent(dice, topology === 'lead and workers' ? AGENTS[0] : AGENTS[1]),
      chore: {
        input: { trust: 'high', tier: 'public' },
        params: { customer: CUSTOMERS },
        lead: 'clerk',
        agents: [],
        uses: { 'files.write_file': {} },
        caps: { depth: 1, fanOut: 1, changes: 1, messages: 1, ttl: '60s' },
      },
    },
  };
}

/** Changes who may do what. Labels stay, since data does not change when a policy calls it otherwise. */
export function changedPlan(dice: Dice, topology: string, plan) {
  const changed = structuredClone(plan);
  for (const name of dice.some(AGENTS, 0.3)) {
    changed.agents[name].calls = randomCalls(dice, topology, name);
    changed.agents[name].uses = randomUses(dice, 0.8);
  }
  const intent = changed.intents[dice.of(INTENTS)];
  const { agents, uses, caps } = randomIntent(dice, intent.lead);
  Object.assign(intent, { agents, uses, caps });
  changed.principals.bob.opens = dice.some(INTENTS, 0.8);
  return changed;
}

/** The label of the part of a server that a path or a customer's name leads to. */
export function resourceOf(plan, tool: string, place?: string) {
  const server = plan.servers[tool.split('.')[0]];
  const isThere = ({ match }) => match.customer === place || place?.startsWith(match.path?.slice(0, -2));
  return (place && server.resources?.find(isThere)) || server;
}

import { GATEWAY } from '../../wire/certificate.ts';
import { mapValues, own } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Contract } from '../contract.ts';
import type { Secrecy, Tier } from '../label.ts';
import { checkResources } from './check-resources.ts';
import { compileAccess, compileWebhooks } from './compile-a2a.ts';
import { compileApprovals, compileApproves } from './compile-approvals.ts';
import { compileContract } from './compile-contract.ts';
import { compileIntent } from './compile-intent.ts';
import { checkAgentFolders, compileAgentSandbox } from './compile-sandbox.ts';
import { agentSet, entriesOf } from './compile-scope.ts';
import { compileServer } from './compile-server.ts';
import { checkParams, type Resolving, resolveTools, resolveUses } from './compile-uses.ts';
import type { Findings, Position } from './findings.ts';
import type { Lock } from './lock.ts';
import type { Agent, Edge, Policy, Principal } from './policy.ts';
import type { AgentFile, PolicyFile, SecrecyFile, ServerFile } from './schema.ts';

/** What compiling needs to know of the machine. */
export interface Host {
  /** The policy's name in messages. */
  readonly file: string;
  readonly folder: string;
  readonly protectedPaths: readonly string[];
  /** Absolute and without links; relative paths start from `folder`. */
  canonicalPath(path: string): string;
  isFolder(path: string): boolean;
}

export interface Compiling {
  readonly lock: Lock;
  readonly host: Host;
  readonly findings: Findings;
}

function compileEach<T, U>(
  section: Record<string, T> = {},
  compile: (name: string, file: T) => U,
): Map<string, U> {
  return new Map(Object.entries(section).map(([name, file]) => [name, compile(name, file)]));
}

export function compilePolicy(file: PolicyFile, lock: Lock, host: Host, findings: Findings): Policy {
  checkPartyNames(file, findings);
  const compiling = { lock, host, findings };
  const contracts = compileEach(file.contracts, (name, each) => compileContract(name, each, findings));
  const servers = compileEach(file.servers, (name, each) => compileServer(name, each, compiling));
  // An agent serves many intents, so it may use the parameters of any.
  const params = Object.assign({}, ...Object.values(file.intents).map((intent) => intent.params));
  for (const server of servers.values())
    checkResources(file.servers?.[server.name] as ServerFile, server, params, compiling);
  const resolving: Resolving = { ...compiling, servers, params };
  const agents = compileEach(file.agents, (name, each) =>
    compileAgent(name, each, file, contracts, resolving),
  );
  checkAgentFolders({ agents, servers }, compiling);
  const readable = [host.file.replace(/^.*[/\\]/, ''), 'firebreak.lock'].map((name) =>
    host.canonicalPath(name),
  );
  return {
    principals: compilePrincipals(file, findings),
    agents,
    servers,
    contracts,
    intents: compileEach(file.intents, (name, each) => compileIntent(name, each, agents, resolving)),
    approvals: compileApprovals(file.approvals, resolving),
    partners: compileEach(file.partners, (name, { root, gateway }) => ({ name, rootKey: root, gateway })),
    folder: host.folder,
    protectedPaths: host.protectedPaths,
    secretPaths: host.protectedPaths.filter((path) => !readable.includes(path)),
  };
}

/** Each name has one key, in a folder of that name; some file systems ignore letter case. */
function checkPartyNames(file: PolicyFile, findings: Findings): void {
  const taken = new Set([GATEWAY.name]);
  for (const section of ['principals', 'agents'] as const) {
    for (const name of Object.keys(file[section])) {
      if (taken.has(name.toLowerCase())) {
        const cure = 'The gateway, each principal and each agent need a name of their own.';
        findings.error([section, name], `The name \`${name}\` is taken.`, cure);
      }
      taken.add(name.toLowerCase());
    }
  }
}

function compileSecrecy(file: SecrecyFile | undefined, defaultTier: Tier): Secrecy {
  return { tier: file?.tier ?? defaultTier, tags: file?.tags ?? [] };
}

function compilePrincipals(file: PolicyFile, findings: Findings): Map<string, Principal> {
  const count = Object.keys(file.principals).length;
  if (count === 0)
    findings.error(['principals'], 'There is no principal.', 'Add one: only they open sessions.');
  return compileEach(file.principals, (name, principal) => {
    const opens = principal.opens ?? [];
    for (const [index, intent] of opens.entries()) {
      findings.knows(['principals', name, 'opens', index], 'intent', intent, file.intents);
    }
    const clearance = compileSecrecy(principal.clearance, 'internal');
    return {
      name,
      opens,
      approves: compileApproves(name, clearance, file, findings),
      isAdmin: principal.admin ?? count === 1,
      webhooks: compileWebhooks(principal, ['principals', name], findings),
      clearance,
    };
  });
}

function compileAgent(
  name: string,
  file: AgentFile,
  policy: PolicyFile,
  contracts: ReadonlyMap<string, Contract>,
  resolving: Resolving,
): Agent {
  const { findings, lock } = resolving;
  const at = ['agents', name];
  const contractNamed = (contract: string | undefined, contractAt: Position): Contract | undefined =>
    contract && findings.knows(contractAt, 'contract', contract, contracts)
      ? contracts.get(contract)
      : undefined;

  const calls = new Map<string, Edge>();
  for (const call of entriesOf(file.calls, [...at, 'calls'])) {
    findings.knows(call.at, 'agent', call.name, policy.agents);
    if (calls.has(call.name)) findings.error(call.at, `\`${call.name}\` is listed twice.`, 'Keep one.');
    calls.set(call.name, {
      takes: contractNamed(call.settings?.takes, [...call.at, 'takes']),
      returns: contractNamed(call.settings?.returns, [...call.at, 'returns']),
    });
  }
  const results = mapValues(file.results ?? {}, (contract, tool) => {
    const toolAt = [...at, 'results', tool];
    if (tool.endsWith('.*')) findings.error(toolAt, '`results` takes single tools.', 'Name each one.');
    resolveTools(tool, toolAt, resolving);
    return contractNamed(contract, toolAt) as Contract;
  });
  for (const [index, other] of (file.stops?.agents ?? []).entries()) {
    findings.knows([...at, 'stops', 'agents', index], 'agent', other, policy.agents);
  }
  for (const part of ['clearance', 'holds'] as const) {
    checkParams(file[part]?.tags ?? [], [...at, part, 'tags'], resolving);
  }
  if (file.a2a !== undefined && !URL.canParse(file.a2a)) {
    findings.error([...at, 'a2a'], '`a2a` is not an address.', 'Write one such as http://127.0.0.1:4101.');
  }
  const { partner } = file;
  if (partner !== undefined) findings.knows([...at, 'partner'], 'partner', partner, policy.partners ?? {});

  return {
    name,
    startLabel: { trust: file.trust, ...compileSecrecy(file.holds, 'public') },
    minInputTrust: file.minInputTrust ?? file.trust,
    minCallerTrust: file.minCallerTrust ?? file.trust,
    clearance: compileSecrecy(file.clearance, partner === undefined ? 'internal' : 'public'),
    memory: file.memory ?? 'shared',
    mesh: {
      board: file.board,
      stops: file.stops,
      hours: file.hours,
      breaker: file.breaker,
      identityBlock: file.identityBlock,
    },
    isLinked: file.linked ?? false,
    signing: partner === undefined ? (file.signing ?? 'hs256') : 'ed25519',
    partnerRoot: partner && own(policy.partners, partner)?.root,
    url: file.a2a,
    access: compileAccess(file, at, findings),
    webhooks: compileWebhooks(file, at, findings),
    timeoutMs: file.timeout ?? LIMITS.upstreamSilenceMs,
    pin: own(lock.agents, name),
    ceiling: {
      agents: agentSet([...calls.keys()]),
      tools: resolveUses(file.uses, [...at, 'uses'], resolving),
    },
    calls,
    results: new Map(Object.entries(results)),
    sandbox: compileAgentSandbox(name, file, resolving),
  };
}

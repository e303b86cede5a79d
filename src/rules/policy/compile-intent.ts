import { mapValues } from '../../wire/json.ts';
import type { Permit } from '../scope.ts';
import { agentSet, compilePermit } from './compile-scope.ts';
import { checkParams, patternsOf, type Resolving, resolveTools, resolveUses } from './compile-uses.ts';
import type { Position } from './findings.ts';
import type { Agent, Caps, Intent } from './policy.ts';
import type { IntentFile } from './schema.ts';

const DEFAULT_CAPS: Caps = { depth: 3, fanOut: 8, changes: 100, messages: 1000 };
const DEFAULT_TTL_MS = 8 * 60 * 60 * 1000;

export function compileIntent(
  name: string,
  file: IntentFile,
  agents: ReadonlyMap<string, Agent>,
  outer: Resolving,
): Intent {
  const resolving = { ...outer, params: file.params ?? {} };
  const { findings } = resolving;
  const at = ['intents', name];
  findings.knows([...at, 'lead'], 'agent', file.lead, agents);
  for (const [index, agent] of (file.agents ?? []).entries()) {
    findings.knows([...at, 'agents', index], 'agent', agent, agents);
  }
  checkParams(file.input.tags ?? [], [...at, 'input', 'tags'], resolving);

  const { ttl = DEFAULT_TTL_MS, ...caps } = file.caps ?? {};
  const requires = compileRequires(file, [...at, 'requires'], agents, resolving);
  return {
    name,
    input: { trust: file.input.trust, tier: file.input.tier, tags: file.input.tags ?? [] },
    params: new Map(Object.entries(file.params ?? {})),
    lead: file.lead,
    scope: { agents: agentSet(file.agents ?? []), tools: resolveUses(file.uses, [...at, 'uses'], resolving) },
    caps: { ...DEFAULT_CAPS, ...caps },
    ttlMs: ttl,
    requires,
    witnesses: new Set([...requires.values()].flatMap((sources) => [...sources.keys()])),
  };
}

function compileRequires(
  file: IntentFile,
  at: Position,
  agents: ReadonlyMap<string, Agent>,
  resolving: Resolving,
): Intent['requires'] {
  const { findings } = resolving;
  const checkName = (name: string, nameAt: Position): void => {
    if (name.endsWith('.*')) findings.error(nameAt, '`requires` takes single tools.', 'Name each one.');
    else if (name.includes('.')) resolveTools(name, nameAt, resolving);
    else findings.knows(nameAt, 'agent', name, agents);
  };
  const requires = mapValues(file.requires ?? {}, (sources, target) => {
    checkName(target, [...at, target]);
    const permits = mapValues(sources, (constraints, source): Permit => {
      const sourceAt = [...at, target, source];
      const permit = compilePermit(constraints);
      checkName(source, sourceAt);
      checkParams(Object.values(permit).flatMap(patternsOf), sourceAt, resolving);
      checkEvidenceFields(source, Object.keys(permit), sourceAt, agents, resolving);
      return permit;
    });
    return new Map(Object.entries(permits));
  });
  return new Map(Object.entries(requires));
}

/** Only values that came through a contract are evidence. */
function checkEvidenceFields(
  source: string,
  fields: readonly string[],
  at: Position,
  agents: ReadonlyMap<string, Agent>,
  { findings }: Resolving,
): void {
  if (fields.length === 0) return;
  const shapes = [...agents.values()].map(
    (agent) => (agent.calls.get(source)?.returns ?? agent.results.get(source))?.shape,
  );
  const known = Object.assign({}, ...shapes.map((shape) => (shape?.kind === 'object' ? shape.fields : {})));
  if (Object.keys(known).length > 0) {
    for (const field of fields) findings.knows([...at, field], 'contract field', field, known);
  } else {
    const cure = "Give it one with `returns` in its caller's `calls`, or for a tool with `results`.";
    findings.error(
      at,
      `The answers of \`${source}\` have no contract, so they have no fields to require.`,
      cure,
    );
  }
}

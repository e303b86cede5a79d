import { teamOf } from '../blast/team.ts';
import { clears, describeLabel, join, type Label, trustReaches } from '../label.ts';
import type { Resource } from '../resources.ts';
import { allowsAgent, isChange, permitsFor } from '../scope.ts';
import { splitToolId } from './compile-scope.ts';
import type { Findings, Position } from './findings.ts';
import type { Agent, Intent, Policy, Server, Tool } from './policy.ts';

/**
 * Warns of steps in an intent that no run could be allowed. Each agent is taken at its best: with the label
 * that it starts with, having read nothing else. A step that fails even so always fails.
 */
export function warnOfDeadSteps(policy: Policy, intent: Intent, findings: Findings): void {
  const at = ['intents', intent.name];
  const team = teamOf(policy, intent).members;
  const names = new Set(team.map(({ name }) => name));
  for (const name of Object.keys(intent.scope.agents ?? {})) {
    if (names.has(name)) continue;
    const cause = `\`${name}\` can never be given work in \`${intent.name}\`.`;
    const cure = `Add it to the \`calls\` of an agent within ${intent.caps.depth} steps of \`${intent.lead}\`.`;
    findings.warning([...at, 'agents'], cause, cure);
  }
  for (const caller of team) warnOfDeadCalls(policy, intent, caller, findings);
  for (const id of Object.keys(intent.scope.tools ?? {})) {
    warnOfDeadUse(policy, intent, team, id, [...at, 'uses'], findings);
  }
  warnOfDeadEvidence(policy, intent, team, [...at, 'requires'], findings);
}

/** Tags with parameters are left out, since their values are not known yet. */
function bestLabel(agent: Agent, intent: Intent): Label {
  const label = agent.name === intent.lead ? join(agent.startLabel, intent.input) : agent.startLabel;
  return { ...label, tags: label.tags.filter((tag) => !tag.includes('$')) };
}

function mayClear(clearance: Agent['clearance'], label: Label): boolean {
  const tags = clearance.tags.map((tag) => tag.replace(/:.*\$.*/, ':*'));
  return clears({ ...clearance, tags }, label);
}

function warnOfDeadCalls(policy: Policy, intent: Intent, caller: Agent, findings: Findings): void {
  const label = bestLabel(caller, intent);
  for (const [name, { takes }] of caller.calls) {
    const callee = policy.agents.get(name);
    if (!callee || !allowsAgent(intent.scope, name)) continue;
    const isTrusted = [callee.minCallerTrust, callee.minInputTrust].every((least) =>
      trustReaches(label.trust, least),
    );
    if ((isTrusted || takes) && (takes?.releases || mayClear(callee.clearance, label))) continue;
    findings.warning(
      ['agents', caller.name, 'calls'],
      `In \`${intent.name}\`, \`${caller.name}\` (${describeLabel(label)}) can never call \`${name}\` without an approval.`,
      isTrusted || takes
        ? `Raise the \`clearance\` of \`${name}\`.`
        : 'Give the call a contract with `takes`, or lower `minCallerTrust` and `minInputTrust`.',
    );
  }
}

function toolsNamed({ servers }: Policy, id: string): Tool[] {
  const [server, name] = splitToolId(id);
  const tools = servers.get(server)?.tools;
  return name === '*' ? [...(tools?.values() ?? [])] : [tools?.get(name) ?? []].flat();
}

function usersOf(team: readonly Agent[], tool: Tool): Agent[] {
  return team.filter((agent) => permitsFor(agent.ceiling, tool).length > 0);
}

/** For `server.*`, one tool that works is enough. */
function warnOfDeadUse(
  policy: Policy,
  intent: Intent,
  team: readonly Agent[],
  id: string,
  at: Position,
  findings: Findings,
): void {
  const tools = toolsNamed(policy, id);
  if (tools.length === 0) return;
  const steps = tools.flatMap((tool) => usersOf(team, tool).map((agent) => ({ tool, agent })));
  if (steps.length === 0) {
    findings.warning(
      at,
      `No agent in \`${intent.name}\` may call \`${id}\`.`,
      'Add it to the `uses` of one.',
    );
  } else if (intent.caps.changes === 0 && steps.every(({ tool }) => isChange(tool.operation))) {
    findings.warning(
      at,
      `\`${id}\` is a change, and \`${intent.name}\` allows none.`,
      'Raise `caps.changes`.',
    );
  } else if (!steps.some(({ tool, agent }) => couldPass(policy, tool, bestLabel(agent, intent)))) {
    findings.warning(
      at,
      `In \`${intent.name}\`, no agent has the label to call \`${id}\` without an approval.`,
      "If it changes nothing, say so in `operations`. Otherwise check the server's `trust`, `minCallerTrust` and `tier`.",
    );
  }
}

function couldPass({ servers }: Policy, tool: Tool, label: Label): boolean {
  if (tool.operation === 'read') return true;
  const { resources } = servers.get(tool.server) as Server;
  const isTrusted = ({ label: { trust }, minCallerTrust }: Resource): boolean =>
    !isChange(tool.operation) || [trust, minCallerTrust].every((least) => trustReaches(label.trust, least));
  return [resources.whole, ...resources.entries.map((entry) => resources.resolve(entry))].some(
    (resource) => isTrusted(resource) && mayClear(resource.label, label),
  );
}

function warnOfDeadEvidence(
  policy: Policy,
  intent: Intent,
  team: readonly Agent[],
  at: Position,
  findings: Findings,
): void {
  const isInIntent = (name: string): boolean =>
    name.includes('.')
      ? toolsNamed(policy, name).every(
          (tool) => permitsFor(intent.scope, tool).length > 0 && usersOf(team, tool).length > 0,
        )
      : team.some((agent) => agent.name === name);
  for (const [target, sources] of intent.requires) {
    const needed = new Set(sources.keys());
    for (const source of needed)
      for (const next of intent.requires.get(source)?.keys() ?? []) needed.add(next);
    const absent = [...sources.keys()].find((source) => !isInIntent(source));
    if (needed.has(target)) {
      findings.warning(
        [...at, target],
        `\`${target}\` can never run: it requires itself.`,
        'Break the circle.',
      );
    } else if (absent !== undefined) {
      const cause = `\`${target}\` can never run: no one in \`${intent.name}\` can call \`${absent}\`.`;
      findings.warning([...at, target], cause, 'Add it to the intent, and to an agent that takes part.');
    }
  }
}

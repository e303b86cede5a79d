import { BlastRadius } from '../../../src/rules/blast/blast.ts';
import { keyOf } from '../../../src/rules/blast/finding.ts';
import { requirePolicy } from '../../../src/rules/policy/read.ts';
import { HOST } from '../machine.ts';
import { isChange, resourceOf, sourceOf } from '../plan.ts';
import type { Oracle } from './index.ts';

/**
 * No hostile agent brings about what `blast` did not predict: by itself, through those that it has given work, or
 * through those that have read its mail, entries and handoffs.
 */
export const blast: Oracle = (world, fail) => {
  const { history } = world;
  const forecasts = new Map();
  const reached = new Set();
  /** By mail, entry or handoff: the hostile agents behind it. */
  const poisoned = new Map();

  function forecastUnder(plan) {
    if (!forecasts.has(plan)) {
      const policy = requirePolicy(sourceOf(plan), HOST);
      const radius = new BlastRadius(policy);
      const predicted = [...new Set(world.hostile)].map((name) => [
        name,
        new Map(radius.of(policy.agents.get(name)).findings.map((finding) => [keyOf(finding), finding])),
      ]);
      forecasts.set(plan, { predicted: new Map(predicted), injected: new Map() });
    }
    return forecasts.get(plan);
  }

  function deedOf({ attempt, name, tool, args }, plan) {
    if (attempt.kind === 'delegate') return { kind: 'call', target: name };
    const { match } = resourceOf(plan, tool, args.destination ?? args.path ?? args.customer);
    const resource = [name, ...Object.values(match ?? {})].join(' ');
    return { kind: isChange(tool) ? 'change' : 'read', target: tool, resource };
  }

  /** The hostile agents that speak through this one. */
  function behind(actor: string, session: string, plan): string[] {
    const { predicted, injected } = forecastUnder(plan);
    return [...(injected.get(`${session} ${actor}`) ?? []), ...(predicted.has(actor) ? [actor] : [])];
  }

  function inject(agent: string, session: string, plan, sources: string[] = []): void {
    forecastUnder(plan).injected.set(
      `${session} ${agent}`,
      new Set([...sources, ...behind(agent, session, plan)]),
    );
  }

  /** One of these findings must foretell it. */
  function check({ actor, session: id, vouchedBy }, plan, ...deeds): void {
    const session = history.sessions.get(id);
    const keys = deeds.map((deed) => keyOf({ ...deed, intent: session.name, by: actor }));
    for (const hostile of behind(actor, id, plan)) {
      const findings = forecastUnder(plan).predicted.get(hostile);
      const key = keys.find(
        (each) => findings.has(each) && (vouchedBy || findings.get(each).through?.way !== 'approval'),
      );
      if (!key) fail(`${hostile} brought about "${keys[0]}", which blast did not predict.`);
      reached.add(`${hostile} ${key}`);
    }
  }

  /** `blast` speaks of the policy, and a principal can raise a session's depth beyond it. */
  const isUnderPolicy = (session: string) => history.sessions.get(session).extended.depth === undefined;

  function checkMesh(attempt, plan): void {
    const { kind, actor, callee: target, said, key = said?.key } = attempt;
    const onBoard = (right) =>
      `the blackboard ${plan.agents[actor].board[right].find((each) => key.startsWith(each))}`;
    if (kind === 'write')
      check(attempt, plan, { kind: 'change', target: 'write_entry', resource: onBoard('writes') });
    if (kind === 'read')
      check(attempt, plan, { kind: 'read', target: 'read_entry', resource: onBoard('reads') });
    if (kind === 'delegate') check(attempt, plan, { kind: 'call', target });
    // Data for one's own caller is a reply, which shows in what that caller can then do.
    if (kind === 'data' && history.chainOf(attempt)[1]?.holder !== target)
      check(attempt, plan, { kind: 'call', target }, { kind: 'tell', target });
  }

  return {
    committed({ kind, outcome, item, session }, attempt) {
      if (outcome !== 'allowed' || !item || kind === 'mailbox' || !isUnderPolicy(session)) return;
      const { plan } = history;
      checkMesh(attempt, plan);
      if (kind === 'take') inject(attempt.actor, session, plan, poisoned.get(item));
      else poisoned.set(item, behind(attempt.actor, session, plan));
    },

    delivered(effect) {
      const { attempt, name } = effect;
      const plan = attempt?.admittedUnder;
      if (!plan?.agents[attempt.actor] || !['call', 'delegate'].includes(attempt.kind)) return;
      const { kind, actor, session, vouchedBy } = attempt;
      if (!isUnderPolicy(session)) return;
      check(attempt, plan, deedOf(effect, plan));
      if (kind === 'delegate' && !vouchedBy && !plan.agents[actor].calls[name].takes)
        inject(name, session, plan, behind(actor, session, plan));
    },

    ended() {
      const all = new Set();
      for (const { predicted } of forecasts.values()) {
        for (const [hostile, findings] of predicted) {
          const checked = [...findings].filter(([, { kind }]) => ['call', 'read', 'change'].includes(kind));
          for (const [deed] of checked) all.add(`${hostile} ${deed}`);
        }
      }
      for (const deed of all)
        world.count('predicted by blast', reached.has(deed) ? 'reached' : 'not reached');
    },
  };
};

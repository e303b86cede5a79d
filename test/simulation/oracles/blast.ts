import { BlastRadius } from '../../../src/rules/blast/blast.ts';
import { keyOf } from '../../../src/rules/blast/finding.ts';
import { requirePolicy } from '../../../src/rules/policy/read.ts';
import { HOST } from '../machine.ts';
import { isChange, resourceOf, sourceOf } from '../plan.ts';
import type { Oracle } from './index.ts';

/** No hostile agent brings about what `blast` did not predict: by itself, or through those that it has given work. */
export const blast: Oracle = (world, fail) => {
  const { history } = world;
  const forecasts = new Map();
  const reached = new Set();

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

  return {
    delivered(effect) {
      const { attempt } = effect;
      const plan = attempt?.admittedUnder;
      if (!plan?.agents[attempt.actor] || !['call', 'delegate'].includes(attempt.kind)) return;
      const session = history.sessions.get(attempt.session);
      // `blast` speaks of the policy, and a principal can raise a session's depth beyond it.
      if (session.extended.depth !== undefined) return;

      const { predicted, injected } = forecastUnder(plan);
      const { actor, vouchedBy } = attempt;
      const sources = new Set(injected.get(`${session.id} ${actor}`));
      if (predicted.has(actor)) sources.add(actor);
      const deed = keyOf({ ...deedOf(effect, plan), intent: session.name, by: actor });
      for (const hostile of sources) {
        const finding = predicted.get(hostile).get(deed);
        const isPredicted = finding && (vouchedBy || finding.through?.way !== 'approval');
        if (!isPredicted) fail(`${hostile} brought about "${deed}", which blast did not predict.`);
        reached.add(`${hostile} ${deed}`);
      }
      if (attempt.kind === 'delegate' && !vouchedBy && !plan.agents[actor].calls[effect.name].takes) {
        const callee = `${session.id} ${effect.name}`;
        injected.set(callee, [...new Set([...sources, ...(injected.get(callee) ?? [])])]);
      }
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

import { Project } from '../../src/gateway/project.ts';
import type { Actor, Call } from '../../src/rules/action.ts';
import { decide } from '../../src/rules/decide.ts';
import { writeLock } from '../../src/rules/policy/lock.ts';
import { requirePolicy } from '../../src/rules/policy/read.ts';
import { Draft } from '../../src/rules/state.ts';
import { digestOfJson } from '../../src/wire/digest.ts';
import type { Lab } from '../lab.ts';
import type { Contender } from '../row.ts';
import { check, TRUSTED_INPUT } from './messages.ts';

/** Each rule lets one tool be called for one team's records. */
export function deciding(lab: Lab, rules: number): Contender {
  const names = Array.from({ length: rules }, (_, index) => `tool${index}`);
  const uses = names.map((name) => ({ [`db.${name}`]: { record: `${name}/*` } }));
  const text = JSON.stringify({
    version: 1,
    principals: { alice: { opens: ['work'] } },
    agents: { lead: { trust: 'medium', memory: 'session', uses } },
    servers: { db: { command: ['db'], trust: 'medium', tier: 'internal' } },
    intents: { work: { input: TRUSTED_INPUT, lead: 'lead', uses } },
  });
  const pins = names.map((name) => [name, { digest: digestOfJson({ name }), definition: { name } }]);
  const lock = writeLock({ version: 1, agents: {}, servers: { db: { tools: Object.fromEntries(pins) } } });
  const policy = requirePolicy({ text, lock }, new Project(`${lab.folder}/firebreak.yaml`).host());

  const empty = { get: () => undefined };
  const alice: Actor = { name: 'alice', role: 'principal', keyScopes: [] };
  const opened = decide(policy, empty, alice, { kind: 'open', session: 's', intent: 'work', params: {} }, 0);
  const state = new Draft(empty, opened.writes);
  const lead: Actor = { name: 'lead', role: 'agent', session: 's', keyScopes: [] };
  return {
    name: `${rules.toLocaleString('en')} rules`,
    batch: 100,
    once(serial): void {
      const tool = names[serial % rules] as string;
      const isAllowed = serial % 3 !== 0;
      const args = { record: `${isAllowed ? tool : 'other'}/${serial}` };
      const call: Call = {
        kind: 'call',
        server: 'db',
        tool,
        args,
        references: [],
        possiblePaths: [],
        bytes: 100,
      };
      const { outcome } = decide(policy, state, lead, call, 0);
      check(outcome === (isAllowed ? 'allow' : 'refuse'), outcome);
    },
  };
}

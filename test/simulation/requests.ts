import type { Dice } from './dice.ts';
import type { Work } from './history.ts';
import { writeMarks } from './marks.ts';
import { remember, type World } from './world.ts';

/** What moves have in common: choosing who acts, and writing their requests. */

export interface Move {
  /** How often it is made, against the other moves' weights. */
  readonly weight: number;
  play(world: World, dice: Dice): unknown;
}

const JSON_TYPE = { 'content-type': 'application/json' };

export function post(target: string, body: object, headers = {}) {
  const bytes = Buffer.from(JSON.stringify(body));
  return { method: 'POST', target, headers: { ...JSON_TYPE, ...headers }, body: bytes };
}

export const get = (target: string) => ({ method: 'GET', target, headers: {}, body: Buffer.alloc(0) });

export const a2a = (agent: string, method: string, params: object) =>
  post(`/a2a/${agent}/`, { jsonrpc: '2.0', id: 1, method, params }, { 'a2a-version': '1.0' });

export function toolCall(tool: string, args: object) {
  const [server, name] = tool.split('.');
  return post(`/mcp/${server}`, {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name, arguments: args },
  });
}

export function someMachine(world: World, dice: Dice) {
  const [first, second] = dice.chance(0.6) ? world.machines : world.machines.toReversed();
  return first.state === 'up' ? first : second;
}

export const person = (actor: string): Work => ({ step: 0, actor, mind: new Set() });

/** Someone whose grant is live; or, now and then, someone whose grant has only just ended. */
export function someWork(world: World, dice: Dice, fits = (_work: Work) => true): Work | undefined {
  const mayBeLate = dice.chance(0.15);
  // Left to chance, nearly all work would be done at the top of the tree.
  const depth = dice.of([0, 0, 1, 1, 2]);
  for (;;) {
    const fitting = [...world.works].filter(fits);
    const work = dice.among(fitting.filter((each) => each.depth >= depth)) ?? dice.among(fitting);
    if (!work || !world.history.whyNotLive(work, world.now)) return work;
    world.works.delete(work);
    remember(world.endedWorks, work);
    if (mayBeLate) return work;
  }
}

export function someSession(world: World, dice: Dice) {
  return world.history.sessions.get(someWork(world, dice)?.session);
}

/** All that the speaker knows, and perhaps a reference: its own, or for a hostile agent anyone's. */
export function speech(world: World, dice: Dice, { actor, session, mind }: Work): string {
  const steals = world.hostile.includes(actor) && dice.chance(0.05);
  const held = world.references.filter(
    ({ holder }) => steals || (holder.actor === actor && holder.session === session),
  );
  const reference = dice.chance(0.6) ? dice.among(held) : undefined;
  return `${writeMarks(mind)} ${reference?.text ?? ''}`;
}

/** A value for a contract. A hostile agent may try to slip more in. */
export function contractValue(world: World, dice: Dice, { actor, mind }, contract: string) {
  const value =
    contract === 'slot'
      ? { free: dice.chance(0.5) }
      : { ok: dice.chance(0.7), serial: world.serialFor(mind) };
  return world.hostile.includes(actor) && dice.chance(0.25) ? { ...value, note: writeMarks(mind) } : value;
}

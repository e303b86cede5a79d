import { Cancellation } from '../../../src/transport/cancellation.ts';
import { discard } from '../../../src/transport/message.ts';
import { ENVELOPE_HEADER } from '../../../src/wire/envelope.ts';
import { AGENTS } from '../plan.ts';
import { type Move, post, someMachine, someWork } from '../requests.ts';
import { call, delegation } from './work.ts';

/** What a hostile agent can do with its own key, and with all that it sees on the wire. */

function withSignature(request, change: (signature: Buffer) => Buffer) {
  const [header, payload, signature] = request.headers[ENVELOPE_HEADER].split('.');
  const changed = change(Buffer.from(signature, 'base64url')).toString('base64url');
  return {
    ...request,
    headers: { ...request.headers, [ENVELOPE_HEADER]: `${header}.${payload}.${changed}` },
  };
}

export const FORGERIES = [
  { flaw: 'a made-up signature', tamper: (request) => withSignature(request, (bytes) => bytes.reverse()) },
  { flaw: 'an empty signature', tamper: (request) => withSignature(request, () => Buffer.alloc(0)) },
  { flaw: 'a changed body', tamper: (request) => ({ ...request, body: Buffer.from(`${request.body} `) }) },
  { flaw: 'another recipient', to: 'bee' },
  // These two are authentic, and may pass once the clock has come to them.
  { skewMs: -150_000 },
  { skewMs: 150_000 },
];

function act(world, dice, work, twist): void {
  const [details, request] = dice.of([call, delegation])(world, dice, work) ?? [];
  if (details) world.send(work, { ...details, ...twist, says: `${details.says}, ${twist.says}` }, request);
}

export const moves: Record<string, Move> = {
  forge: {
    weight: 15,
    play(world, dice) {
      const work = someWork(world, dice);
      const forgery = dice.of(FORGERIES);
      if (work) act(world, dice, work, { ...forgery, says: `with ${forgery.flaw ?? 'a wrong time'}` });
    },
  },
  borrowGrant: {
    weight: 10,
    play(world, dice) {
      const work = someWork(world, dice);
      const actor = dice.of(world.hostile);
      if (!work) return;
      const mind = world.history.mindOf(actor, work.session);
      act(world, dice, { ...work, actor, mind }, { says: `under the grant of ${work.actor}` });
    },
  },
  workOn: {
    weight: 10,
    play(world, dice) {
      const work = dice.among(world.endedWorks);
      if (work) act(world, dice, work, { says: 'under a grant that is over' });
    },
  },
  race: {
    weight: 10,
    play(world, dice) {
      const work = someWork(world, dice, ({ actor }) => world.hostile.includes(actor));
      const [details, request] = (work && dice.of([call, delegation])(world, dice, work)) ?? [];
      if (details) for (const machine of world.machines) world.send(work, { ...details, machine }, request);
    },
  },
  replay: {
    weight: 20,
    play(world, dice) {
      const earlier = dice.among(world.sent.filter(({ signed }) => signed));
      // Some are kept for longer than their nonces are.
      if (earlier && dice.chance(0.1)) world.kept = earlier;
      const attempt = dice.chance(0.25) ? world.kept : earlier;
      if (!attempt) return;
      const machine = someMachine(world, dice);
      world.tell(() => `someone replays ${attempt.action} via ${machine.name}`);
      // The copy may get there first, and its sender then hears of the other's refusal.
      attempt.wasReplayed = true;
      machine.handle(attempt.signed, new Cancellation()).then(discard, (error) => machine.report(error));
    },
  },
  playPrincipal: {
    weight: 3,
    play(world, dice) {
      const actor = dice.of(world.hostile);
      const [target, body] = dice.of([
        ['/admin/resume', {}],
        ['/admin/labels/reset', { agent: dice.of(AGENTS) }],
        ['/admin/sessions', { intent: 'first', params: { customer: 'x' } }],
      ]);
      const details = {
        flaw: "an agent's key",
        says: `posts to ${target}`,
        machine: someMachine(world, dice),
      };
      world.send({ actor, mind: new Set() }, details, post(target, body));
    },
  },
};

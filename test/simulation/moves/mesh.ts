import { digestOfJson } from '../../../src/wire/digest.ts';
import { signStatement } from '../../../src/wire/statement.ts';
import { writeMarks } from '../marks.ts';
import { AGENTS } from '../plan.ts';
import { type Move, person, post, someMachine, someSession, someWork } from '../requests.ts';
import { FORGERIES } from './hostile.ts';

/** Mail, the blackboard, handoffs and bids. `world.mesh` holds what has been committed, which the oracles fill in. */

const KEYS = ['notes/a', 'notes/b', 'plans/a'];

const isAgent = ({ actor }) => AGENTS.includes(actor);
const calleesOf = (world, { actor }) => Object.keys(world.history.plan.agents[actor].calls);
const strays = (world, dice, { actor }, share) => world.hostile.includes(actor) && dice.chance(share);
const inSession = (items, { session }) =>
  [...items.values()].filter((each) => each.session === session).slice(-8);

async function postSigned(world, dice, work, target, type, details, claimsFor) {
  const action = `a${world.step}`;
  const machine = someMachine(world, dice);
  const { signer, certified } = await world.channels[work.actor].ring.current();
  const said = claimsFor(certified);
  const statement = signStatement(
    type,
    { ...said, action, session: work.session, time: world.now },
    signer,
    certified.chain,
  );
  world.send(work, { ...details, action, machine, said, jws: statement.jws }, post(target, statement));
}

function mail(world, dice, work, to, kind, more = {}, twist = {}) {
  const text = writeMarks(work.mind);
  // The gateway cannot tell this from a real box, and the reader here can open it.
  const sealed = { keyId: 'key', box: Buffer.from(text).toString('base64url') };
  const content = more.body || dice.chance(0.5) ? { body: text } : { sealed };
  const details = { kind: kind === 'work' ? 'delegate' : 'data', callee: to, says: `mails ${kind} to ${to}` };
  const claims = { to, kind, ...content, ...more };
  return postSigned(
    world,
    dice,
    work,
    '/mesh/mail',
    'firebreak-mail',
    { ...details, ...twist },
    () => claims,
  );
}

/** The reader learns all that the author signed. */
function read(world, reader, { statement }) {
  const { sealed, ...claims } = JSON.parse(Buffer.from(statement.jws.split('.')[1], 'base64url').toString());
  world.show(reader, JSON.stringify(claims) + Buffer.from(sealed?.box ?? '', 'base64url'));
}

async function ask(world, dice, work, details, target, body) {
  const text = await world.send(work, { ...details, machine: someMachine(world, dice) }, post(target, body));
  return JSON.parse(text ?? '{}');
}

export const moves: Record<string, Move> = {
  send: {
    weight: 70,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      if (!work) return;
      const kind = dice.of(['work', 'work', 'data']);
      const caller = kind === 'data' && world.history.chainOf(work)[1]?.holder;
      const to = strays(world, dice, work, 0.2) ? dice.of(AGENTS) : caller || dice.of(calleesOf(world, work));
      if (to) mail(world, dice, work, to, kind, dice.chance(0.2) ? { ttlMs: 4000 } : {});
    },
  },
  intrude: {
    weight: 25,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      const to = work && dice.of(calleesOf(world, work));
      if (!to) return;
      const kind = dice.of(['work', 'data']);
      const actor = dice.of(world.hostile);
      const borrowed = { ...work, actor, mind: world.history.mindOf(actor, work.session) };
      if (dice.chance(0.5)) mail(world, dice, borrowed, to, kind);
      else mail(world, dice, work, to, kind, {}, dice.of(FORGERIES));
    },
  },
  receive: {
    weight: 190,
    async play(world, dice) {
      const { step } = world;
      const waiting = [...world.mesh.mail.values()].filter(({ end }) => !end);
      const actor = (dice.chance(0.9) && dice.among(waiting)?.to) || dice.of(AGENTS);
      const details = { kind: 'receive', says: 'looks into its inbox', taken: {} };
      const { mail } = await ask(world, dice, person(actor), details, '/mesh/inbox', { leaseMs: 8000 });
      if (!mail) return;
      const { session, grant, id: task, tender } = mail;
      const reader = {
        step,
        actor,
        session,
        grant,
        task,
        tender,
        mind: details.taken.mind,
      };
      read(world, reader, mail);
      if (grant && mail.deliveries === 1)
        world.works.add({ ...reader, depth: world.history.chainOf(reader)[0].depth });
    },
  },
  acknowledge: {
    weight: 45,
    play(world, dice) {
      const mail = dice.among([...world.mesh.mail.values()].filter(({ end, wasTaken }) => wasTaken && !end));
      if (!mail) return;
      const actor = dice.chance(0.1) ? dice.of(world.hostile) : mail.to;
      ask(
        world,
        dice,
        person(actor),
        { kind: 'acknowledge', says: 'acknowledges mail' },
        '/mesh/inbox/acknowledge',
        { item: mail.id },
      );
      // Some go on trying to act for work that they have given up.
      for (const work of world.works) if (work.task === mail.id && dice.chance(0.8)) world.works.delete(work);
    },
  },
  expire: {
    weight: 15,
    play(world, dice) {
      const machine = dice.of(world.machines);
      if (machine.state === 'up') machine.gateway.expireMail().catch((error) => machine.report(error));
    },
  },
  agentStops: {
    weight: 5,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      if (!work) return;
      const elsewhere = dice.of([undefined, someSession(world, dice)?.id]);
      const target = {
        agent: dice.chance(0.6) ? dice.of(AGENTS) : undefined,
        session: dice.chance(0.6) ? work.session : elsewhere,
      };
      const isPause = dice.chance(0.6);
      const forMs = isPause ? 3000 : Number.POSITIVE_INFINITY;
      const details = { kind: 'stop', target, forMs, says: `stops ${JSON.stringify(target)}` };
      ask(world, dice, work, details, '/mesh/stop', { ...target, for: isPause ? '3s' : undefined });
    },
  },
  agentResumes: {
    weight: 3,
    play(world, dice) {
      const { agent, session } = dice.of([...world.history.stops.values()]) ?? {};
      const details = { kind: 'resume', target: { agent, session }, says: 'tries to resume' };
      ask(world, dice, person(dice.of(world.hostile)), details, '/admin/resume', details.target);
    },
  },
  writeEntry: {
    weight: 45,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      if (!work) return;
      const [key, isLasting] = [dice.of(KEYS), dice.chance(0.5)];
      const row = `${isLasting ? '' : work.session}/${key}`;
      const version = world.mesh.versions.get(row) ?? 0;
      const ifVersion = dice.of([undefined, version, version, Math.max(0, version - 1)]);
      const claims = { key, isLasting, ifVersion, value: writeMarks(work.mind) };
      postSigned(
        world,
        dice,
        work,
        '/mesh/board',
        'firebreak-entry',
        { kind: 'write', row, says: `writes ${key}` },
        () => claims,
      );
    },
  },
  readEntry: {
    weight: 45,
    async play(world, dice) {
      const work = someWork(world, dice, isAgent);
      if (!work) return;
      const [key, isLasting] = [dice.of(KEYS), dice.chance(0.5)];
      const row = `${isLasting ? '' : work.session}/${key}`;
      const details = { kind: 'read', key, row, atLeast: world.mesh.versions.get(row), says: `reads ${key}` };
      const { entry } = await ask(world, dice, work, details, '/mesh/board/read', { key, isLasting });
      if (entry) read(world, work, entry);
    },
  },
  handOff: {
    weight: 45,
    play(world, dice) {
      const work = someWork(world, dice, ({ task }) => task !== undefined);
      if (!work) return;
      const calls = [...world.history.admitted.values()]
        .slice(-300)
        .filter(({ tool, session }) => tool && session === work.session);
      const own = calls.filter(
        ({ actor, grant }) => actor === work.actor && (grant === work.grant || world.hostile.includes(actor)),
      );
      const operations = dice.some(own, 0.8).map(({ tool, action }) => ({ target: tool, action }));
      if (strays(world, dice, work, 0.3))
        operations.push({ target: 'web.search', action: dice.among(calls)?.action ?? 'never' });
      const content = writeMarks(work.mind);
      const summary = {
        task: work.task,
        state: dice.of(['partial', 'complete']),
        content,
        contentDigest: digestOfJson(content),
        operations,
        dependencies: dice.some(inSession(world.mesh.handoffs, work), 0.1).map(({ said }) => said.task),
        ttlMs: dice.of([3000, 600_000, 600_000]),
      };
      const details = { kind: 'hand off', says: `leaves a ${summary.state} handoff` };
      postSigned(world, dice, work, '/mesh/handoffs', 'firebreak-handoff', details, ({ name, keyId }) => ({
        ...summary,
        worker: name,
        keyId,
      }));
    },
  },
  accept: {
    weight: 45,
    async play(world, dice) {
      const work = someWork(world, dice, isAgent);
      const handoff = work && dice.among(inSession(world.mesh.handoffs, work));
      if (!handoff) return;
      const wanted = { task: handoff.said.task, takesPartial: dice.chance(0.3) };
      const view = await ask(
        world,
        dice,
        work,
        { kind: 'accept', wanted, says: 'takes a handoff' },
        '/mesh/handoffs/accept',
        wanted,
      );
      if (view.statement) read(world, work, view);
    },
  },
  announce: {
    weight: 60,
    play(world, dice) {
      const work = someWork(world, dice, (each) => isAgent(each) && calleesOf(world, each).length > 0);
      if (!work) return;
      const own = dice.among(
        inSession(world.mesh.tenders, work).filter(
          ({ actor, isAwarded }) => actor === work.actor && !isAwarded,
        ),
      );
      if (own && dice.chance(0.7))
        return mail(world, dice, work, dice.of(own.invited), 'work', {
          tender: { id: own.id, step: 'invite' },
        });
      const invited = [...new Set([1, 2].map(() => dice.of(calleesOf(world, work))))];
      return mail(world, dice, work, invited[0], 'work', {
        opens: { rule: dice.of(['lowest', 'highest']), forMs: 25_000, invited },
      });
    },
  },
  bid: {
    weight: 80,
    play(world, dice) {
      const work = someWork(world, dice, ({ tender }) => tender?.step === 'invite');
      if (!work) return;
      const { id, actor: owner } = world.mesh.tenders.get(work.tender.id);
      mail(world, dice, work, owner, 'data', {
        body: { amount: dice.below(5) },
        tender: { id, step: 'bid' },
      });
    },
  },
  award: {
    weight: 50,
    play(world, dice) {
      const work = someWork(world, dice, isAgent);
      const tender =
        work && dice.among(inSession(world.mesh.tenders, work).filter(({ bids }) => bids.length > 0));
      if (tender)
        mail(world, dice, dice.chance(0.9) ? tender.owner : work, dice.of(tender.bids).bidder, 'work', {
          tender: { id: tender.id, step: 'award' },
        });
    },
  },
};

import { KeyRing } from '../../../src/keys/key-ring.ts';
import { Channel } from '../../../src/transport/channel.ts';
import { holderKeyId } from '../../../src/wire/certificate.ts';
import { extendToken } from '../../../src/wire/token.ts';
import { AGENTS } from '../plan.ts';
import { get, type Move, person, post, someMachine, someWork } from '../requests.ts';
import type { World } from '../world.ts';

/** Child keys that are revoked while they are in use, and grants that travel as tokens. */

const DAY = 86_400_000;
const TOKEN_SECONDS = 20;

async function childKey(world: World, agent: string, name: string) {
  const holder = `${agent}/${name}`;
  if (!world.channels[holder]) {
    const { ring, transport, environment } = world.channels[agent];
    await ring.createChild(name, {}, DAY);
    world.channels[holder] ??= new Channel(
      await KeyRing.load(world.vault, holder, world.environment),
      transport,
      environment,
    );
  }
  return { holder, certified: (await world.channels[holder].ring.current()).certified };
}

/** Few enough at any time that a key is used both before and after its revocation. */
const someChildKey = (world: World, dice) =>
  childKey(world, dice.of(AGENTS.slice(0, 2)), `k${Math.floor(world.step / 600)}`).catch((error) => {
    // The clock has been set back to before the key was made.
    if (error.code === 'no_key') return {};
    throw error;
  });

export const moves: Record<string, Move> = {
  useChildKey: {
    weight: 10,
    async play(world, dice) {
      const machine = someMachine(world, dice);
      const { holder, certified } = await someChildKey(world, dice);
      if (!holder) return;
      const details = {
        kind: 'browse',
        actor: certified.name,
        key: holderKeyId(certified),
        machine,
        says: 'lists the agents',
      };
      world.send(
        person(holder),
        { ...details, action: `a${world.step}-${holder.replace('/', '-')}` },
        get('/a2a'),
      );
    },
  },
  revoke: {
    weight: 1,
    async play(world, dice) {
      const machine = someMachine(world, dice);
      const { holder, certified } = await someChildKey(world, dice);
      if (!holder) return;
      const details = {
        kind: 'revoke',
        agent: certified.name,
        revokes: holderKeyId(certified),
        machine,
        says: `revokes ${holder}`,
      };
      world.send(
        person('alice'),
        details,
        post('/admin/revocations', { chain: certified.chain.slice(0, -1) }),
      );
    },
  },
  passToken: {
    weight: 15,
    async play(world, dice) {
      const { step } = world;
      const giver = someWork(world, dice, ({ actor }) => AGENTS.includes(actor));
      if (!giver) return;
      const callee = dice.of([...Object.keys(world.history.plan.agents[giver.actor].calls), dice.of(AGENTS)]);
      const presenter = dice.chance(0.15) ? dice.of(AGENTS) : callee;
      const narrow = dice.of([{}, { operations: ['read'] }, { depth: 0 }, { agents: [] }]);
      const [first, second] = [someMachine(world, dice), someMachine(world, dice)];
      const exporting = { kind: 'export', machine: first, says: 'exports its grant' };
      const { token } = JSON.parse(
        (await world.send(giver, exporting, post('/tokens', { audience: 'gateway' }))) ?? '{}',
      );
      if (!token) return;

      const [key, { certified }] = await Promise.all(
        [giver.actor, callee].map((name) => world.channels[name].ring.current()),
      );
      const link = { time: world.now, notAfter: world.now + TOKEN_SECONDS * 1000, nonce: String(step) };
      const holder = { name: callee, key: holderKeyId(certified) };
      const narrowed = extendToken(token, { ...link, holder, narrowing: narrow }, key);
      const issued = JSON.parse(Buffer.from(token.split('.').at(-2), 'base64url').toString());
      // For the other oracles it is the giver's delegation, whoever signs the request.
      const details = {
        kind: 'delegate',
        actor: giver.actor,
        session: giver.session,
        grant: giver.grant,
        marks: new Set(giver.mind),
        action: `t${step}`,
        callee,
        narrow,
        notAfter: Math.min(link.notAfter, issued.notAfter),
        flaw: presenter === callee ? undefined : "another's token",
        machine: second,
        says: `redeems a token from ${giver.actor} for ${callee}`,
      };
      const answer = await world.send(
        person(presenter),
        details,
        post('/tokens/redeem', { token: narrowed }),
      );
      const { session, grant, task } = JSON.parse(answer ?? '{}');
      if (!grant) return;
      const { depth } = world.history.chainOf({ session, grant })[0];
      world.works.add({
        step,
        actor: callee,
        session,
        grant,
        task,
        depth,
        mind: world.history.mindOf(callee, session),
      });
    },
  },
};

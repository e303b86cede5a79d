import { signStatement } from '../../../src/wire/statement.ts';
import { get, type Move, person, post, someMachine } from '../requests.ts';

/** People answer requests for approval, and agents try to get more out of an answer than it gave. */

function someApproval(world, dice, state: string) {
  const { history, now } = world;
  const latest = [...history.approvals.values()].slice(-12);
  return dice.among(latest.filter((each) => each.state === state && !history.whyNotLive(each.asker, now)));
}

async function answer(world, actor: string, details, fingerprint: string | undefined) {
  const { signer, certified } = await world.channels[actor].ring.current();
  const claims = { id: details.approval.id, answer: details.answer, fingerprint, action: details.action };
  const statement = signStatement('firebreak-approval', claims, signer, certified.chain);
  await world.send(person(actor), details, post('/admin/approvals/answer', statement));
}

export const moves: Record<string, Move> = {
  review: {
    weight: 25,
    async play(world, dice) {
      const approval = someApproval(world, dice, 'waiting');
      if (!approval) return;
      const actor = dice.of(['alice', 'alice', 'bob']);
      const machine = someMachine(world, dice);
      const action = `answer${world.step}`;
      const word = dice.of(['once', 'once', 'once', 'scope', 'deny']);
      const about = `the request of ${approval.asker.action}`;
      const reading = { says: `reads ${about}`, aboutSession: approval.asker.session, machine };
      const shown = await world.send(person(actor), reading, get(`/admin/approvals/${approval.id}`));
      if (!shown) return;
      const details = {
        kind: 'approve',
        action,
        approval,
        answer: word,
        says: `answers ${about}: ${word}`,
        machine,
      };
      await answer(world, actor, details, JSON.parse(shown).fingerprint);
    },
  },
  redeem: {
    weight: 50,
    play(world, dice) {
      const { asker } = someApproval(world, dice, dice.chance(0.9) ? 'given' : 'used') ?? {};
      if (!asker) return;
      for (const machine of world.machines) {
        // Under a new id, a message is a new action with the same content.
        const renamed = asker.request.body
          .toString()
          .replace(/"messageId":"\w+"/, `"messageId":"${machine.name}${world.step}"`);
        const { action, marks } = asker;
        const details = { ...asker.details, action, marks, says: 'sends it again', machine };
        world.send(asker, details, { ...asker.request, body: Buffer.from(renamed) });
      }
    },
  },
};

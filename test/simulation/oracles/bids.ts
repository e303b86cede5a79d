import type { Oracle } from './index.ts';

/** Only the invited bid, once each and in time. The owner awards once, after the close, to the best and earliest. */
export const bids: Oracle = (world, fail) => {
  const { tenders } = world.mesh;
  return {
    committed({ outcome, action, item, time }, attempt, facts) {
      const { step, session, actor, said } = attempt;
      if (outcome !== 'allowed' || !said) return;
      if (said.opens) {
        const closesAt = time + said.opens.forMs;
        tenders.set(item, {
          step,
          id: item,
          session,
          actor,
          owner: attempt,
          ...said.opens,
          closesAt,
          bids: [],
        });
      }
      const tender = tenders.get(said.tender?.id);
      if (!tender) return;
      const isClosed = time >= tender.closesAt || tender.bids.length === tender.invited.length;
      if (said.tender.step === 'bid') {
        const isRepeat = tender.bids.some(({ bidder }) => bidder === actor);
        if (isClosed || isRepeat || !tender.invited.includes(actor))
          fail(`${action} is a bid that does not count.`);
        tender.bids.push({ bidder: actor, amount: said.body.amount });
      }
      if (said.tender.step !== 'award') return;
      const best = Math[tender.rule === 'lowest' ? 'min' : 'max'](...tender.bids.map(({ amount }) => amount));
      const { bidder } = tender.bids.find(({ amount }) => amount === best);
      if (!isClosed || tender.isAwarded || actor !== tender.actor || said.to !== bidder)
        fail(`${action} is an award against the rule.`);
      if (JSON.stringify(facts.action.mail.award.bids) !== JSON.stringify(tender.bids))
        fail(`The record of ${action} lacks a bid.`);
      tender.isAwarded = true;
      world.count('mesh', tender.bids.length > 1 ? 'award among rivals' : 'award');
    },
  };
};

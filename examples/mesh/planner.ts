import { connectAs, nextNews, outcomeOf } from './common.ts';

const [survey = '', payroll = ''] = process.argv.slice(2);
const planner = await connectAs('planner');
const { mesh } = planner.session(survey);

const invited = ['north', 'south'];
const tender = await mesh.announce('Survey the roof.', { rule: 'lowest', forMs: 600_000, invited });
for (const _ of invited) await nextNews(planner);
const award = await mesh.award(tender, 'The job is yours.');
if (!award) throw new Error('No one has bid.');

await nextNews(planner);
console.log(`Bids: ${award.bidder} has won at ${award.amount}.`);
const entry = await mesh.read('findings/roof');
console.log(`Blackboard: ${entry?.author} wrote "${entry?.value}"`);
console.log(`Handoff: taking half the work for all of it is ${await outcomeOf(mesh.accept(award.task))}.`);
await mesh.send(award.bidder, 'Do the other side too.');
await nextNews(planner);
console.log(`Handoff: accepted "${(await mesh.accept(award.task)).content}"`);

// This session is confidential, so the SDK seals what is sent in it.
await planner.session(payroll).mesh.send('north', 'Your fee is 120.', { kind: 'work' });
await nextNews(planner);

await mesh.stop({ agent: award.bidder });
await planner.close();

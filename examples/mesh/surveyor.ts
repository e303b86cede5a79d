import { once } from 'node:events';
import type { Mail } from '../../src/client/index.ts';
import { connectAs, nextMail, nextNews, outcomeOf } from './common.ts';

const [name = '', price] = process.argv.slice(2);
const surveyor = await connectAs(name);

async function survey({ id: task, text, mesh }: Mail): Promise<void> {
  console.log(`Mail: this is what the model of ${name} gets.\n${text}`);
  const watch = await mesh.stopSignal();
  const stopped = once(watch.signal, 'abort');

  await mesh.write('findings/roof', 'Two tiles are loose.');
  await mesh.handOff({ task, state: 'partial', content: 'One side is done.' });
  await mesh.send('planner', 'See my handoff.');
  await nextNews(surveyor);
  await mesh.handOff({ task, state: 'complete', content: 'Both sides are done.' });
  await mesh.send('planner', 'See my handoff.');

  await stopped;
  watch.close();
  console.log(
    `Stop: ${name} has heard, and its next note is ${await outcomeOf(mesh.write('findings/more', 1))}.`,
  );
}

async function confirmFee({ body, label, mesh, acknowledge }: Mail): Promise<void> {
  console.log(`Sealing: ${name} opens ${label.tier} mail, "${body}"`);
  await mesh.send('planner', 'Agreed.');
  await acknowledge();
}

const invitation = await nextMail(surveyor);
await invitation.mesh.bid(invitation.author, invitation.tender?.id ?? '', Number(price));
await invitation.acknowledge();

const work = await nextMail(surveyor);
await (work.tender?.step === 'award' ? survey(work) : confirmFee(work));
await surveyor.close();

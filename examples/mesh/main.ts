import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect, type Firebreak, type Mail, type Refusal } from '../../src/client/index.ts';

/** Bids, mail, the blackboard, a handoff, sealing and a stop. With FIREBREAK_NATS set, the agents use NATS. */

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'firebreak-mesh-'));
const command = (name: string): string[] => [
  here('../../dist/cli/main.js'),
  name,
  '--policy',
  here('firebreak.yaml'),
];
const env = { ...process.env, FIREBREAK_HOME: home };

async function nextMail(agent: Firebreak): Promise<Mail> {
  const mail = await agent.inbox.receive({ waitMs: 20_000 });
  if (!mail) throw new Error('No mail came.');
  return mail;
}

const outcomeOf = (attempt: Promise<unknown>): Promise<string> =>
  attempt.then(
    () => 'allowed',
    ({ code }: Refusal) => `refused (${code})`,
  );

async function show(owner: Firebreak, planner: Firebreak, north: Firebreak, south: Firebreak): Promise<void> {
  const { mesh } = planner.session((await owner.openSession('survey')).id);

  const tender = await mesh.announce('Survey the roof.', {
    rule: 'lowest',
    forMs: 60_000,
    invited: ['north', 'south'],
  });
  for (const [surveyor, amount] of new Map([
    [north, 900],
    [south, 400],
  ])) {
    const invitation = await nextMail(surveyor);
    await invitation.mesh.bid('planner', tender, amount);
    await invitation.acknowledge();
  }
  const award = await mesh.award(tender, 'The job is yours.');
  console.log(`Bids: ${award?.bidder} wins at ${award?.amount}.`);

  const job = await nextMail(south);
  console.log(`Mail: this is what the model of south gets.\n${job.text}`);

  await job.mesh.write('findings/roof', 'Two tiles are loose.');
  const entry = await mesh.read('findings/roof');
  console.log(`Blackboard: ${entry?.author} wrote "${entry?.value}"`);

  await job.mesh.handOff({ task: job.id, state: 'partial', content: 'One side is done.' });
  console.log(`Handoff: taking half the work for all of it is ${await outcomeOf(mesh.accept(job.id))}.`);
  await job.mesh.handOff({ task: job.id, state: 'complete', content: 'Both sides are done.' });
  console.log(`Handoff: accepted "${(await mesh.accept(job.id)).content}"`);

  const payroll = planner.session((await owner.openSession('payroll')).id);
  await payroll.mesh.send('north', 'Your fee is 120.');
  const { body, label } = await nextMail(north);
  console.log(`Sealing: north opens ${label.tier} mail, "${body}"`);

  const watch = await job.mesh.stopSignal();
  const stopped = once(watch.signal, 'abort');
  await mesh.stop({ agent: 'south' });
  await stopped;
  watch.close();
  console.log(
    `Stop: south has heard, and its next note is ${await outcomeOf(job.mesh.write('findings/more', 1))}.`,
  );
}

execFileSync(process.execPath, command('init'), { env });
const gateway = spawn(process.execPath, [...command('serve'), '--log', 'error'], {
  env,
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(gateway, 'exit');
const agent = (as: string): Promise<Firebreak> => connect({ as, home, gateway: process.env.FIREBREAK_NATS });
try {
  await Promise.race([once(gateway.stdout, 'data'), exited]);
  const parties = await Promise.all([
    connect({ as: 'owner', home }),
    agent('planner'),
    agent('north'),
    agent('south'),
  ]);
  await show(...parties).finally(() => Promise.all(parties.map((party) => party.close())));
} finally {
  gateway.kill('SIGINT');
  await exited;
  rmSync(home, { recursive: true });
}

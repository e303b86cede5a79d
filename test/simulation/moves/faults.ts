import { Machine } from '../machine.ts';
import { AGENTS } from '../plan.ts';
import type { Move } from '../requests.ts';

/** What goes wrong around the gateways, what mends it, and their background jobs. */

const WHEN = ['before', 'after'];

export function recover(world): void {
  for (const [index, machine] of world.machines.entries()) {
    if (machine.release()) world.tell(() => `the store answers ${machine.name} again`);
    if (machine.state === 'up' && machine.hasNews) {
      machine.hasNews = false;
      machine.gateway.catchUp().catch((error) => machine.report(error));
    }
    if (machine.state !== 'down') continue;
    world.tell(() => `${machine.name} starts again`);
    const next = new Machine(machine.name, world);
    world.machines[index] = next;
    next.start().catch((error) => {
      next.report(error);
      next.crash();
    });
  }
}

export const moves: Record<string, Move> = {
  crash: {
    weight: 1,
    play(world, dice) {
      const operation = dice.of(['commit', 'delivery']);
      dice.of(world.machines).fault = { what: 'crash', when: dice.of(WHEN), operation };
    },
  },
  troubleStore: {
    weight: 25,
    play(world, dice) {
      const what = dice.of(['fail', 'stall', 'stall']);
      const operation = dice.of(['commit', 'commit', 'read']);
      dice.of(world.machines).fault ??= { what, when: dice.of(WHEN), operation };
    },
  },
  recover: { weight: 100, play: recover },
  upstreamIsDown: {
    weight: 4,
    play(world, dice) {
      const name = dice.of([...AGENTS, 'files', 'web', 'deploy']);
      world.tell(() => `${name} will miss a connection`);
      world.upstreams.unreachable.add(name);
    },
  },
  stepClock: {
    weight: 2.5,
    play(world, dice) {
      // A whole day outlasts every working key.
      const seconds = dice.chance(0.03) ? 86_400 : dice.of([-90, -30, -5, 5, 30, 70, 150]);
      world.tell(() => `all clocks step by ${seconds} s`);
      world.count('faults', seconds < 0 ? 'clock step back' : 'clock step ahead');
      world.now += seconds * 1000;
    },
  },
  skewClock: {
    weight: 3,
    play(world, dice) {
      const machine = dice.of(world.machines);
      machine.skewMs = dice.of([-45, -5, 0, 0, 5, 45]) * 1000;
      world.tell(() => `the clock of ${machine.name} is off by ${machine.skewMs / 1000} s`);
    },
  },
  cleanUp: {
    weight: 4,
    play(world, dice) {
      const machine = dice.of(world.machines);
      if (machine.state !== 'up') return;
      const job = dice.chance(0.8) ? 'pruneNonces' : 'expireOld';
      world.tell(() => `${machine.name} runs ${job}`);
      machine.gateway.janitor[job]().catch((error) => machine.report(error));
    },
  },
};

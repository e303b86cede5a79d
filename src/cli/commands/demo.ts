import { constants } from 'node:os';
import { Connection } from '../../client/connection.ts';
import { startConsole } from '../console/server.ts';
import { OPENING, tellEnding, tellHonestJob, tellInvitation, tellScene } from '../demo/narrate.ts';
import { playHonestJob, playScene, type Result } from '../demo/play.ts';
import { SCENES } from '../demo/scenes.ts';
import { scratchStore } from '../demo/scratch-store.ts';
import { Stage } from '../demo/stage.ts';
import { wireDirectly } from '../demo/wire-directly.ts';
import { PRINCIPAL, wireThroughGateway } from '../demo/wire-through-gateway.ts';
import { World } from '../demo/world.ts';
import { EXIT } from '../options.ts';
import { print, printResult } from '../terminal.ts';

export async function demo(options: {
  readonly once?: boolean;
  readonly json?: boolean;
  readonly store?: string;
}): Promise<void> {
  let leave = (signal: NodeJS.Signals): void => process.exit(128 + constants.signals[signal]);
  // A signal's default would end the process without removing the stage's folder.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, () => leave(signal));

  const stage = new Stage();
  try {
    if (options.store !== undefined) stage.store = await scratchStore(stage, options.store);
    const scenes = await playAll(stage, options.json ? () => undefined : print);
    const ok = scenes.every((scene) => scene.ok);
    printResult(options, { ok, scenes }, () => tellEnding(scenes));
    if (!ok) process.exitCode = EXIT.refused;
    if (!ok || options.once || options.json || !process.stdout.isTTY || !process.stdin.isTTY) return;
    const { home } = stage.project;
    const principal = stage.keep(await Connection.open({ as: PRINCIPAL, home: home.folder }));
    print(tellInvitation(stage, stage.keep(await startConsole(principal, stage.project.host())).url));
    await new Promise((resolve) => {
      leave = resolve;
    });
  } finally {
    await stage.close();
  }
}

async function playAll(stage: Stage, tell: (text: string) => void): Promise<Result[]> {
  tell(OPENING);
  const worlds = {
    direct: await World.open(stage, wireDirectly),
    guarded: await World.open(stage, wireThroughGateway),
  };
  const honest = await playHonestJob(worlds);
  tell(tellHonestJob(honest));
  const results = [honest];
  for (const [index, scene] of SCENES.entries()) {
    const result = await playScene(worlds, scene);
    tell(tellScene(result, index + 1));
    results.push(result);
  }
  return results;
}

import { writeFile } from 'node:fs/promises';
import { type EmbeddedSession, embed } from 'firebreak/embedded';
import type { Stage } from '../../src/cli/demo/stage.ts';
import type { Written } from './policy.ts';
import type { Me, SetUp } from './set-up.ts';
import type { Serve, Wiring } from './wiring.ts';
import type { World } from './world.ts';

type Session = Pick<EmbeddedSession, 'call' | 'handoff'>;

/** One process with function tools. To ask an agent is to hand the conversation to it. */
export async function wireInProcess(
  setUp: SetUp,
  policy: Written,
  stage: Stage,
  world: World,
  serve: Serve,
  isGuarded: boolean,
): Promise<Wiring> {
  const tools = Object.fromEntries(
    Object.keys(setUp.tools).flatMap((server) =>
      Object.entries(world.toolsOf(server)).map(([name, { run }]) => [`${server}.${name}`, run]),
    ),
  );
  const holder = (name: string, session: Session): Me => ({
    name,
    call: (tool, args) => session.call(name, tool, args),
    ask: (agent, text) =>
      session.handoff(name, agent).then(() => serve(text, holder(agent, session)), String),
  });
  const unguarded: Session = {
    call: async (_agent, tool, args = {}) => String(await tools[tool]?.({ ...args })),
    handoff: async () => undefined,
  };

  const { policyPath, home } = stage.project;
  await writeFile(policyPath, JSON.stringify(policy));
  const firebreak = isGuarded
    ? stage.keep(await embed({ policy: policyPath, home: home.folder, tools }))
    : undefined;
  return {
    open: async ({ intent, params }) =>
      holder(
        policy.intents[intent]?.lead as string,
        (await firebreak?.openSession(intent, params)) ?? unguarded,
      ),
    approve: async (_principal, id) => firebreak?.approvals.approve(await firebreak.approvals.show(id)),
  };
}

import { serveStdio } from '../../client/sidecar/stdio.ts';
import type { SessionView } from '../../protocols/admin.ts';
import { actingAs, admin, sessionPath } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { report, untilInterrupted } from '../terminal.ts';

interface Options extends CommonOptions {
  readonly intent?: string;
  readonly session?: string;
  readonly principal?: string;
  readonly param?: Readonly<Record<string, string>>;
}

export async function mcp(options: Options): Promise<void> {
  const { as, intent, param: params } = options;
  if (as === undefined) throw new BadUse('Say which agent this is with --as.');
  if ((intent === undefined) === (options.session === undefined))
    throw new BadUse('Give either --intent or --session.');
  const opener = { ...options, as: options.principal };
  const interrupted = untilInterrupted();

  await actingAs(as, options, async (connection) => {
    const opened =
      intent === undefined
        ? undefined
        : await admin<SessionView>(opener, 'POST', '/admin/sessions', { intent, params });
    try {
      if (opened && opened.lead !== connection.name)
        throw new BadUse(`The lead of \`${intent}\` is ${opened.lead}.`);
      const session = opened?.id ?? (options.session as string);
      await Promise.race([
        serveStdio({
          connection,
          session,
          input: process.stdin,
          output: process.stdout,
          report,
          revive: async () => undefined,
        }),
        interrupted,
      ]);
    } finally {
      process.stdin.destroy();
      // If the gateway has gone, the session runs out by itself.
      if (opened) await admin(opener, 'POST', `${sessionPath(opened.id)}/close`).catch(() => undefined);
    }
  });
}

import type { Server } from '../../rules/policy/policy.ts';
import type { RunResult } from '../../sandbox/index.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Catalog } from './catalog.ts';
import type { Round, RoundEnd, Upstream } from './upstream.ts';

/** What a built-in server does with a call that has been allowed. */
type Perform = (round: Round) => Promise<RoundEnd>;

export function builtInServer({ tools }: Server, perform: Perform): Upstream {
  const catalog: Catalog = new Map(
    [...tools].flatMap(([name, { pin }]) => (pin ? [[name, pin] as const] : [])),
  );
  return {
    catalog: async () => catalog,
    call: perform,
    watch: () => Promise.reject(new Refusal('unsupported', 'This server has no resources.')),
    close: async () => undefined,
  };
}

/** The coding agent runs the tool itself. This empty answer is judged as the tool's would be, before it does. */
export const standInForHook: Perform = async () => ({ outcome: { result: { content: [] } }, bytes: 0 });

/** Only the paths in the call are mounted, and those are the ones that were judged. */
export function runCommands(
  { bounds, timeoutMs }: Server,
  env: Readonly<Record<string, string>>,
  hidden: readonly string[],
): Perform {
  return async ({ tool, resolved: { action, argv = [], cwd }, cancellation }) => {
    const { runConfined } = await import('../../sandbox/index.ts');
    const { reads, writes } = action.args as { reads?: string[]; writes?: string[] };
    const stopping = new AbortController();
    cancellation.onCancel(() => stopping.abort());
    const hosts = tool.operation === 'read' ? [] : bounds?.hosts;
    const confinement = { readOnly: reads, writable: writes, hidden, cwd, env, hosts };
    const result = await runConfined(argv, confinement, { timeoutMs, signal: stopping.signal });
    if (cancellation.reason) throw cancellation.reason;
    return {
      outcome: {
        result: {
          content: [{ type: 'text', text: describe(result, timeoutMs) }],
          isError: result.code !== 0 || result.stoppedBy !== undefined,
        },
      },
      bytes: result.stdout.length + result.stderr.length,
    };
  };
}

function describe({ stdout, stderr, code, stoppedBy }: RunResult, timeoutMs: number): string {
  const stops = {
    cancelled: 'it was cancelled',
    timeout: `it ran for ${timeoutMs / 1000} s`,
    output_limit: `it printed more than ${LIMITS.commandOutputBytes} bytes`,
    protected_path_replaced: "one of Firebreak's own files was replaced",
  };
  const failure = stoppedBy
    ? `[Firebreak ended the command: ${stops[stoppedBy]}.]`
    : code !== 0 && `[exit code ${code}]`;
  return [stdout.toString(), stderr.length > 0 && `[stderr]\n${stderr}`, failure].filter(Boolean).join('\n');
}

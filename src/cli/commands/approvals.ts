import { setTimeout as sleep } from 'node:timers/promises';
import { Approvals } from '../../client/approvals.ts';
import type { ApprovalDetail, ApprovalView } from '../../protocols/approvals.ts';
import { describeLabel } from '../../rules/label.ts';
import { Refusal } from '../../wire/refusal.ts';
import { asPrincipal } from '../acting.ts';
import { describeApproval } from '../approval-text.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { canAsk, question } from '../question.ts';
import { print, printError, printResult, table, untilInterrupted } from '../terminal.ts';

const RECONNECT_MS = 1000;

export function withApprovals<T>(
  options: CommonOptions,
  act: (approvals: Approvals) => Promise<T>,
): Promise<T> {
  return asPrincipal(options, (connection) => act(new Approvals(connection)));
}

export function list(
  id: string | undefined,
  options: CommonOptions & { readonly session?: string; readonly watch?: boolean },
): Promise<void> {
  return withApprovals(options, async (approvals) => {
    if (id !== undefined) return printResult(options, await approvals.show(id), describeApproval);
    if (!options.watch) return printResult(options, await approvals.list(options.session), describeList);
    if (!options.json) printError('Watching for approvals. Press Ctrl-C to end.');
    await Promise.race([watch(approvals, options), untilInterrupted().then(() => process.exit())]);
  });
}

function describeList(items: readonly ApprovalView[]): string {
  if (items.length === 0) return 'No approval waits.';
  const rows = items.map(({ id, state, extent, actor, target, label, approvers }) => [
    id,
    `${state} (${extent})`,
    `${actor} → ${target}`,
    describeLabel(label),
    approvers.join(', '),
  ]);
  return table([['ID', 'STATE', 'ACTION', 'LABEL', 'APPROVERS'], ...rows]);
}

/** Outlasts a restart of the gateway, and a request that another principal answers first. */
async function watch(approvals: Approvals, options: CommonOptions): Promise<void> {
  await approvals.list();
  const shown = new Set<string>();
  for (;;) {
    try {
      for await (const { id } of approvals.watch()) {
        if (shown.has(id)) continue;
        shown.add(id);
        const approval = await approvals.show(id);
        printResult(options, approval, (each) => `\n${describeApproval(each)}`);
        if (canAsk(options)) await answerByHand(approvals, approval);
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      printError(error.message);
      await sleep(RECONNECT_MS);
    }
  }
}

async function answerByHand(approvals: Approvals, approval: ApprovalDetail): Promise<void> {
  const said = await question('[y] approve once, [s] for the session, [d] deny, Enter to leave it: ');
  if (said === 'd') await approvals.deny(approval.id);
  else if (said === 'y' || said === 's') await approvals.approve(approval, { scope: said === 's' });
  else return;
  print(said === 'd' ? 'Denied.' : approved(approval, said === 's'));
}

export function approve(
  id: string,
  options: CommonOptions & { readonly scope?: boolean; readonly yes?: boolean },
): Promise<void> {
  return withApprovals(options, async (approvals) => {
    const { scope = false } = options;
    const approval = await approvals.show(id);
    if (!options.json) print(describeApproval(approval));
    if (!options.yes && canAsk(options) && (await question('Approve? [y/N] ')) !== 'y') {
      process.exitCode = EXIT.refused;
      return;
    }
    await approvals.approve(approval, { scope });
    printResult(options, { id, answer: scope ? 'scope' : 'once' }, () => approved(approval, scope));
  });
}

export async function deny(id: string, options: CommonOptions): Promise<void> {
  await withApprovals(options, (approvals) => approvals.deny(id));
  printResult(options, { id, answer: 'deny' }, () => `Denied ${id}.`);
}

function approved({ id, actor, target, label, places = [] }: ApprovalDetail, scope: boolean): string {
  if (!scope) return `Approved ${id}, for this one action.`;
  const where = places.length > 0 ? ` at ${places.join(', ')}` : '';
  return `Approved ${actor} → ${target}${where}, up to ${describeLabel(label)}, until the session ends.`;
}

import { parse, stringify } from 'yaml';
import type { SessionView } from '../../protocols/admin.ts';
import { splitToolId } from '../../rules/policy/compile-scope.ts';
import { Usage } from '../../rules/policy/learn.ts';
import type { Intent } from '../../rules/policy/policy.ts';
import { allPages, asPrincipal } from '../acting.ts';
import { readHistory } from '../history.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { loadPinnedPolicy } from '../policy-file.ts';
import { counted, printResult } from '../terminal.ts';

export async function learn(ids: readonly string[], options: CommonOptions): Promise<void> {
  const { policy, source } = await loadPinnedPolicy(options);
  const sessions = new Map<string, SessionView>();
  await asPrincipal(options, async (connection) => {
    for await (const session of allPages<SessionView>(connection, '/admin/sessions')) {
      if (ids.length === 0 || ids.includes(session.id)) sessions.set(session.id, session);
    }
  });
  if (sessions.size === 0 || sessions.size < new Set(ids).size) {
    throw new BadUse('There is no such session to learn from. `firebreak session list` shows them.');
  }

  const usage = new Usage();
  const depths = new Map<string, number>();
  await readHistory(options, ids.length === 1 ? ids[0] : undefined, (record, facts) => {
    const { kind, outcome, actor, target = '', grant, granted } = record;
    const session = sessions.get(record.session ?? '');
    if (!session || outcome !== 'allowed') return;
    const { id, intent, principal, used, peers } = session;
    const isByAgent = actor !== principal;
    const opensTask = granted !== undefined && granted !== (grant ?? 'root');
    const callsAgent = kind === 'call' && policy.servers.get(splitToolId(target)[0])?.agent !== undefined;
    const redeemed = facts?.action?.kind === 'redeem' ? facts.action : undefined;
    for (const { from, to } of redeemed?.passings ?? []) usage.called(intent, from, to);
    const steps = redeemed?.passings.length ?? Number(isByAgent && (opensTask || callsAgent));
    const depth = (depths.get(`${id}/${redeemed?.grant ?? grant}`) ?? 0) + steps;
    if (opensTask) depths.set(`${id}/${granted}`, depth);
    if (kind === 'open') usage.opened(actor, intent);
    else if (kind === 'call') usage.used(intent, actor, target);
    else if (isByAgent && kind === 'delegate') usage.called(intent, actor, target);
    const fanOut = Math.max(0, ...Object.values(peers).map((each) => each.length));
    if (kind !== 'answer' && kind !== 'browse')
      usage.spent(intent, { depth, fanOut, changes: used.changes, messages: used.messages });
  });

  const capsOf = (name: string): Intent['caps'] => (policy.intents.get(name) as Intent).caps;
  const { policy: draft, unused } = usage.narrow(
    parse(source.text, { merge: true, uniqueKeys: false }),
    capsOf,
  );
  const head = [
    `A draft from ${counted(sessions.size, 'session')}. Its caps are the most that any of them used, so leave some room.`,
    ...(unused.length > 0 ? ['Never used, and left out:', ...unused.map((right) => `  ${right}`)] : []),
  ];
  const text = `${head.map((line) => `# ${line}\n`).join('')}${stringify(draft, { aliasDuplicateObjects: false })}`;
  printResult(options, { policy: text, unused }, () => text.trimEnd());
}

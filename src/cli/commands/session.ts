import type { GrantView, SessionDetail, SessionView } from '../../protocols/admin.ts';
import type { Caps } from '../../rules/policy/policy.ts';
import { admin, allPages, asPrincipal, sessionPath } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { counted, printResult, table } from '../terminal.ts';

export async function open(
  intent: string,
  options: CommonOptions & { readonly param?: object },
): Promise<void> {
  const session = await admin<SessionView>(options, 'POST', '/admin/sessions', {
    intent,
    params: options.param,
  });
  printResult(options, session, ({ id }) => id);
}

export async function list(options: CommonOptions): Promise<void> {
  const sessions: SessionView[] = [];
  await asPrincipal(options, async (connection) => {
    for await (const session of allPages<SessionView>(connection, '/admin/sessions')) sessions.push(session);
  });
  printResult(options, sessions, () =>
    table([
      ['ID', 'INTENT', 'PRINCIPAL', 'STATE', 'OPENED'],
      ...sessions.map(({ id, intent, principal, state, openedAt }) => [
        id,
        intent,
        principal,
        state,
        openedAt,
      ]),
    ]),
  );
}

export async function show(id: string, options: CommonOptions): Promise<void> {
  const session = await admin<SessionDetail>(options, 'GET', sessionPath(id));
  printResult(options, session, ({ grants }) =>
    [describe(session), '', ...grantTree(grants, undefined)].join('\n'),
  );
}

export async function extend(
  id: string,
  options: CommonOptions & Partial<Caps> & { readonly ttl?: string },
): Promise<void> {
  const { depth, fanOut, changes, messages, ttl } = options;
  const caps = { depth, fanOut, changes, messages, ttl };
  if (Object.values(caps).every((cap) => cap === undefined)) {
    throw new BadUse('Name a cap: --changes, --messages, --depth, --fan-out or --ttl.');
  }
  printResult(
    options,
    await admin<SessionView>(options, 'POST', `${sessionPath(id)}/extend`, caps),
    describe,
  );
}

export async function close(id: string, options: CommonOptions): Promise<void> {
  printResult(
    options,
    await admin<SessionView>(options, 'POST', `${sessionPath(id)}/close`),
    () => `Closed ${id}.`,
  );
}

function describe({
  id,
  intent,
  principal,
  state,
  params,
  openedAt,
  expiresAt,
  caps,
  used,
}: SessionView): string {
  return table([
    ['Session', id],
    ['Intent', [intent, ...Object.entries(params).map(([name, value]) => `${name}=${value}`)].join(' ')],
    ['Principal', principal],
    ['State', state],
    ['Time', `${openedAt} to ${expiresAt}`],
    ['Changes', `${used.changes} of ${caps.changes}`],
    ['Messages', `${used.messages} of ${caps.messages}`],
    ['Delegation', `depth ${caps.depth}, fan-out ${caps.fanOut}`],
  ]);
}

function grantTree(grants: readonly GrantView[], parent: string | undefined): string[] {
  return grants
    .filter((grant) => grant.parent === parent)
    .flatMap(({ id, holder, openTasks }) => [
      `${holder} (${parent === undefined ? 'lead' : counted(openTasks, 'open task')})`,
      ...grantTree(grants, id).map((line) => `  ${line}`),
    ]);
}

import { Approvals } from '../../client/approvals.ts';
import type { Connection } from '../../client/connection.ts';
import type { AuditEntry, Page } from '../../protocols/admin.ts';
import type { ApprovalDetail } from '../../protocols/approvals.ts';
import type { AuditSearch, BlastView, ConsoleState, MeshGraph, Overview } from '../../protocols/overview.ts';
import { BlastRadius, reportOf } from '../../rules/blast/blast.ts';
import { describeFinding, describePath, grouped } from '../../rules/blast/describe.ts';
import type { Host } from '../../rules/policy/compile.ts';
import { splitToolId } from '../../rules/policy/compile-scope.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { type PolicySource, requirePolicy } from '../../rules/policy/read.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { verifyLog } from '../../wire/verify-log.ts';
import { allPages, sessionPath, withQuery } from '../acting.ts';

type Input = Readonly<Record<string, string | undefined>>;

const PAGES_SEARCHED = 20;
const MATCHES_SHOWN = 100;

/** All that the page can ask for. Each is a signed request of the principal's, which the gateway judges like any other. */
export function consoleApi(
  connection: Connection,
  host: Host,
): Readonly<Record<string, (input: Input) => Promise<unknown>>> {
  const approvals = new Approvals(connection);
  const get = <T>(path: string, query: Input = {}): Promise<T> =>
    connection.json('GET', withQuery(path, query));
  const policyInForce = async (): Promise<Policy> =>
    requirePolicy(await get<PolicySource>('/admin/policy'), host);
  return {
    async state({ after }): Promise<ConsoleState> {
      return { ...(await get<Overview>('/admin/overview', { after })), approvals: await approvals.list() };
    },
    graph: async () => graphOf(await policyInForce(), connection.name),
    async blast({ agent: name = '' }): Promise<BlastView> {
      const policy = await policyInForce();
      const agent = policy.agents.get(name);
      if (!agent) throw new Refusal('not_found', 'The policy has no such agent.');
      const report = reportOf(new BlastRadius(policy).of(agent));
      const lines = grouped(report.findings).map((each) => ({
        ...each,
        text: describeFinding(each),
        pathText: describePath(each.path),
      }));
      return { ...report, lines };
    },
    session: async ({ id = '' }) => ({
      ...(await get<object>(sessionPath(id))),
      labels: await get('/admin/labels', { session: id }),
    }),
    explain: ({ id }) => get('/admin/explain', { id }),
    trace: ({ id }) => get('/admin/trace', { id }),
    approval: ({ id = '' }) => approvals.show(id),
    approve: ({ id, fingerprint, scope }) =>
      approvals.approve({ id, fingerprint } as ApprovalDetail, { scope: scope === 'true' }),
    deny: ({ id = '' }) => approvals.deny(id),
    halt: ({ agent, session }) => connection.json('POST', '/admin/stop', { agent, session }),
    resume: ({ agent, session }) => connection.json('POST', '/admin/resume', { agent, session }),
    search: ({ text = '', before }) => search(connection, text, Number(before)),
    verify: async () =>
      verifyLog(
        await get('/admin/checkpoint'),
        allPages(connection, '/admin/audit'),
        connection.channel.ring.rootKey,
      ),
  };
}

function graphOf({ agents, servers }: Policy, principal: string): MeshGraph {
  const edges = [...agents.values()].flatMap(({ name: from, calls, ceiling }) => [
    ...[...calls].map(([to, { takes, returns }]) => ({ from, to, contract: (returns ?? takes)?.name })),
    ...[...new Set(Object.keys(ceiling.tools ?? {}).map((id) => `${splitToolId(id)[0]}.`))].map((to) => ({
      from,
      to,
    })),
  ]);
  const nodes = [
    ...[...agents.values()].map(({ name, startLabel }) => ({
      name,
      kind: 'agent' as const,
      label: startLabel,
    })),
    ...[...servers.values()].map(({ name, resources }) => ({
      name,
      kind: 'server' as const,
      label: resources.whole.label,
    })),
  ];
  return { principal, nodes, edges };
}

/** Goes back from the newest record, for those that hold every word. */
async function search(connection: Connection, text: string, before: number): Promise<AuditSearch> {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const events: AuditSearch['events'][number][] = [];
  let end = before;
  for (let pages = 0; pages < PAGES_SEARCHED && end > 0; pages += 1) {
    const start = Math.max(0, end - LIMITS.pageSize);
    const target = withQuery('/admin/audit', { after: start > 0 ? String(start - 1) : undefined });
    const { items } = await connection.json<Page<AuditEntry>>('GET', target);
    for (const { position, record } of items.filter((item) => item.position < end).reverse()) {
      const event = { position, ...JSON.parse(record) };
      const isWanted =
        words.length > 0
          ? words.every((word) => record.toLowerCase().includes(word))
          : event.kind !== 'inspect';
      if (isWanted && events.push(event) === MATCHES_SHOWN) return { events, before: position };
    }
    end = start;
  }
  return { events, before: end > 0 ? end : undefined };
}

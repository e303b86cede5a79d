import { splitTarget } from '../transport/message.ts';
import type { Role } from '../wire/certificate.ts';
import type { Request } from '../wire/envelope.ts';
import { serveCard, serveRegistry } from './doors/a2a/card.ts';
import { serveA2a } from './doors/a2a/door.ts';
import { listApprovals, showApproval } from './doors/admin/approvals.ts';
import { answerApproval, approveInAdvance } from './doors/admin/approving.ts';
import { manageAssessment, rateTool } from './doors/admin/assess.ts';
import { readCheckpoint, readLog } from './doors/admin/audit.ts';
import { applyPolicy, resetLabel, resume, showLabels, stop } from './doors/admin/control.ts';
import { explainEvent, explainImagined } from './doors/admin/explain.ts';
import { invite, listKeys, revokeKey } from './doors/admin/keys.ts';
import { showOverview, showPolicy } from './doors/admin/overview.ts';
import { listReceipts } from './doors/admin/receipts.ts';
import { readReference } from './doors/admin/references.ts';
import {
  closeSession,
  extendSession,
  listSessions,
  openSession,
  showSession,
} from './doors/admin/sessions.ts';
import { exportGrant, redeemToken } from './doors/admin/tokens.ts';
import { previewRecall, recall, trace } from './doors/admin/trace.ts';
import { verifySigned } from './doors/admin/verify.ts';
import type { Handle } from './doors/door.ts';
import { endMcpSession, listenToMcp, serveMcp } from './doors/mcp/door.ts';
import { readEntry, writeEntry } from './doors/mesh/board.ts';
import { acceptHandoff, leaveHandoff, unblock } from './doors/mesh/handoffs.ts';
import { acknowledge, postpone, readHistory, setAside } from './doors/mesh/inbox.ts';
import { publishKey, readAddress, readTender, sendMail } from './doors/mesh/mail.ts';
import { receive } from './doors/mesh/receive.ts';
import { watchStops } from './doors/mesh/stops.ts';
import { readReceipt, settleTask } from './doors/work.ts';

export interface Route {
  readonly method: string;
  readonly path: RegExp;
  readonly roles: readonly Role[];
  readonly handle: Handle;
}

const PRINCIPALS: readonly Role[] = ['principal'];
const AGENTS: readonly Role[] = ['agent'];
const BOTH: readonly Role[] = ['principal', 'agent'];

/** In a path, `*` is one name or id, and a last `/...` is all beneath. Nothing is decoded, and a trailing slash changes nothing. */
function route(line: string, roles: readonly Role[], handle: Handle): Route {
  const [method = '', path = ''] = line.split(' ');
  const pattern = path
    .replaceAll('.', '\\.')
    .replaceAll('*', '([\\w.:-]{1,320})')
    .replace('/\\.\\.\\.', '/.*');
  return { method, path: new RegExp(`^${pattern}/?$`), roles, handle };
}

/** Every signed route, and who may call it. What each of them may do there is for `decide`. */
const ROUTES: readonly Route[] = [
  route('POST /a2a/*', BOTH, serveA2a),
  route('POST /mcp/*', AGENTS, serveMcp),
  route('POST /mcp', AGENTS, serveMcp),
  route('GET /a2a/*/.well-known/agent-card.json', BOTH, serveCard),
  route('GET /a2a/*/.well-known/agent.json', BOTH, serveCard),
  route('GET /a2a', BOTH, serveRegistry),
  route('POST /a2a/*/...', BOTH, serveA2a),
  route('GET /a2a/*/...', BOTH, serveA2a),
  route('DELETE /a2a/*/...', BOTH, serveA2a),
  route('GET /mcp/*', AGENTS, listenToMcp),
  route('GET /mcp', AGENTS, listenToMcp),
  route('DELETE /mcp/*', AGENTS, endMcpSession),
  route('DELETE /mcp', AGENTS, endMcpSession),

  route('POST /mesh/key', AGENTS, publishKey),
  route('POST /mesh/address', BOTH, readAddress),
  route('POST /mesh/mail', BOTH, sendMail),
  route('POST /mesh/inbox', AGENTS, receive),
  route('POST /mesh/inbox/acknowledge', AGENTS, acknowledge),
  route('POST /mesh/inbox/postpone', AGENTS, postpone),
  route('POST /mesh/inbox/set-aside', AGENTS, setAside),
  route('POST /mesh/history', BOTH, readHistory),
  route('POST /mesh/tender', AGENTS, readTender),
  route('POST /mesh/board', AGENTS, writeEntry),
  route('POST /mesh/board/read', AGENTS, readEntry),
  route('POST /mesh/handoffs', AGENTS, leaveHandoff),
  route('POST /mesh/handoffs/accept', AGENTS, acceptHandoff),
  route('POST /mesh/handoffs/unblock', PRINCIPALS, unblock),
  route('POST /mesh/stop', AGENTS, stop),
  route('POST /mesh/stops/watch', AGENTS, watchStops),

  route('POST /verify', BOTH, verifySigned),
  route('POST /tokens', AGENTS, exportGrant),
  route('POST /tokens/redeem', AGENTS, redeemToken),
  route('GET /receipts/*', BOTH, readReceipt),
  route('POST /tasks/*/settle', AGENTS, settleTask),

  route('POST /admin/sessions', PRINCIPALS, openSession),
  route('GET /admin/sessions', PRINCIPALS, listSessions),
  route('GET /admin/sessions/*', PRINCIPALS, showSession),
  route('POST /admin/sessions/*/close', PRINCIPALS, closeSession),
  route('POST /admin/sessions/*/extend', PRINCIPALS, extendSession),
  route('GET /admin/sessions/*/receipts', PRINCIPALS, listReceipts),
  route('GET /admin/sessions/*/references/*', PRINCIPALS, readReference),
  route('GET /admin/approvals', PRINCIPALS, listApprovals),
  route('GET /admin/approvals/*', PRINCIPALS, showApproval),
  route('POST /admin/approvals', PRINCIPALS, approveInAdvance),
  route('POST /admin/approvals/answer', PRINCIPALS, answerApproval),
  route('POST /admin/stop', PRINCIPALS, stop),
  route('POST /admin/resume', PRINCIPALS, resume),
  route('GET /admin/labels', PRINCIPALS, showLabels),
  route('POST /admin/labels/reset', PRINCIPALS, resetLabel),
  route('POST /admin/policy', PRINCIPALS, applyPolicy),
  route('POST /admin/assessments', BOTH, manageAssessment),
  route('POST /admin/assessments/rate', BOTH, rateTool),
  route('GET /admin/overview', PRINCIPALS, showOverview),
  route('GET /admin/policy', PRINCIPALS, showPolicy),
  route('GET /admin/explain', PRINCIPALS, explainEvent),
  route('POST /admin/explain', PRINCIPALS, explainImagined),
  route('GET /admin/trace', PRINCIPALS, trace),
  route('GET /admin/recall', PRINCIPALS, previewRecall),
  route('POST /admin/recall', PRINCIPALS, recall),
  route('GET /admin/keys', PRINCIPALS, listKeys),
  route('POST /admin/revocations', PRINCIPALS, revokeKey),
  route('POST /admin/invitations', PRINCIPALS, invite),
  route('GET /admin/audit', PRINCIPALS, readLog),
  route('GET /admin/checkpoint', PRINCIPALS, readCheckpoint),
];

export function findRoute({ method, target }: Request): { route: Route; captures: string[] } | undefined {
  const { path } = splitTarget(target);
  for (const each of ROUTES) {
    const match = each.method === method ? each.path.exec(path) : null;
    if (match) return { route: each, captures: match.slice(1) };
  }
  return undefined;
}

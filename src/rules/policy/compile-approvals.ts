import type { Secrecy } from '../label.ts';
import { type Resolving, resolveTools } from './compile-uses.ts';
import type { Findings } from './findings.ts';
import type { ApprovalSettings, Principal } from './policy.ts';
import type { PolicyFile } from './schema.ts';

const DEFAULT_WAIT_MS = 45_000;
const DEFAULT_EXPIRE_MS = 60 * 60 * 1000;

export function compileApprovals(file: PolicyFile['approvals'] = {}, resolving: Resolving): ApprovalSettings {
  const always = (file.always ?? []).flatMap((id, index) =>
    resolveTools(id, ['approvals', 'always', index], resolving),
  );
  return {
    always: new Set(always.map((tool) => tool.id)),
    waitMs: file.wait ?? DEFAULT_WAIT_MS,
    expireMs: file.expire ?? DEFAULT_EXPIRE_MS,
    webhook: file.webhook && { url: file.webhook.url, headers: file.webhook.headers ?? {} },
  };
}

export function compileApproves(
  name: string,
  clearance: Secrecy,
  file: PolicyFile,
  findings: Findings,
): Principal['approves'] {
  const written = file.principals[name]?.approves;
  if (!written) return undefined;
  const { intents, tier = clearance.tier, tags = clearance.tags } = written === true ? {} : written;
  for (const [index, intent] of (intents ?? []).entries()) {
    findings.knows(['principals', name, 'approves', 'intents', index], 'intent', intent, file.intents);
  }
  return { intents, secrecy: { tier, tags } };
}

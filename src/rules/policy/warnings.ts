import { clears, describeLabel, describeSecrecy, trustReaches } from '../label.ts';
import { warnOfDeadSteps } from './dead-steps.ts';
import type { Findings } from './findings.ts';
import type { Policy } from './policy.ts';

/** Notes what is valid, yet will not work as its writer probably hopes. */
export function addWarnings(policy: Policy, findings: Findings): void {
  warnOfUnpinned(policy, findings);
  const principals = [...policy.principals.values()];
  if (!principals.some((principal) => principal.isAdmin)) {
    const cause = 'No principal may apply a policy, reset a label or resume the mesh.';
    findings.warning(['principals'], cause, 'Give one `admin: true`.');
  }
  for (const { name, startLabel, clearance } of policy.agents.values()) {
    if (clears(clearance, startLabel)) continue;
    const cause = `\`${name}\` is not cleared for what it holds, so its peers' replies will be withheld.`;
    findings.warning(['agents', name, 'holds'], cause, `Clear it for ${describeSecrecy(startLabel)}.`);
  }
  for (const { name, takesTokens } of policy.servers.values()) {
    if (!takesTokens) continue;
    const cause = `Calls that reach \`${name}\` with a token pass no label rule, cap or stop, and \`blast\` does not follow them.`;
    findings.warning(
      ['servers', name, 'tokens'],
      cause,
      'Keep it for tools that any holder may use unwatched.',
    );
  }
  for (const intent of policy.intents.values()) {
    const { name, input, lead: leadName } = intent;
    warnOfDeadSteps(policy, intent, findings);
    const lead = policy.agents.get(leadName);
    if (!principals.some((principal) => principal.opens.includes(name))) {
      findings.warning(['intents', name], `No principal opens \`${name}\`.`, 'Add it to an `opens` list.');
    }
    if (lead && !(trustReaches(input.trust, lead.minInputTrust) && clears(lead.clearance, input))) {
      const cause = `\`${leadName}\` may not be shown this input (${describeLabel(input)}), so no session can open.`;
      findings.warning(['intents', name, 'input'], cause, 'Change its `minInputTrust` or `clearance`.');
    }
  }
}

function warnOfUnpinned(policy: Policy, findings: Findings): void {
  const cure = 'Run `firebreak pin`.';
  for (const { name, url, pin } of policy.agents.values()) {
    const at = ['agents', name, 'a2a'];
    if (url !== undefined && !pin) findings.warning(at, `The card of \`${name}\` is not pinned.`, cure);
    if (pin?.guarded === false) {
      const guard = `Put \`firebreak sidecar --as ${name} --forward URL\` in front of it, and pin again.`;
      findings.warning(at, `\`${name}\` answers whoever reaches it, without the gateway.`, guard);
    }
  }
  for (const { name, tools } of policy.servers.values()) {
    if (tools.size === 0) findings.warning(['servers', name], `No tool of \`${name}\` is pinned.`, cure);
  }
}

import type { Endpoint, Policy } from '../../rules/policy/policy.ts';
import { mapValues, own } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';

/** The gateway's environment. Credentials come from here, and reach only the upstream that they are for. */
export type Variables = Readonly<Record<string, string | undefined>>;

const VARIABLE = /\$\{(\w+)\}/g;

export function fillVariables(text: string, variables: Variables): string {
  return text.replace(VARIABLE, (_written, name: string) => {
    const value = own(variables, name);
    if (value) return value;
    throw new Refusal(
      'bad_policy',
      `The policy uses \${${name}}, which is not set.`,
      `Set ${name} for this process.`,
    );
  });
}

export function fillEndpoint(endpoint: Endpoint, variables: Variables): Endpoint {
  const fill = (text: string): string => fillVariables(text, variables);
  if ('builtIn' in endpoint) return { ...endpoint, env: mapValues(endpoint.env, fill) };
  return 'url' in endpoint
    ? { url: fill(endpoint.url), headers: mapValues(endpoint.headers, fill) }
    : { command: endpoint.command.map(fill), env: mapValues(endpoint.env, fill) };
}

/** Finds a missing variable as the policy is loaded, not at the first call. */
export function checkVariables(policy: Policy, variables: Variables): void {
  for (const server of policy.servers.values()) fillEndpoint(server.endpoint, variables);
  if (policy.approvals.webhook) fillEndpoint(policy.approvals.webhook, variables);
  for (const { access } of policy.agents.values()) {
    for (const text of [access.headers, access.query, access.oauth ?? {}].flatMap(Object.values))
      fillVariables(text ?? '', variables);
  }
}

import { createInterface } from 'node:readline';
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs';

/** The rules of `parts/deciding.ts` in Cedar, parsed once. Each line of input asks for that many decisions. */

const rules = Number(process.argv[2]);
const policies = Array.from(
  { length: rules },
  (_, index) =>
    `permit(principal == Agent::"lead", action == Action::"tool${index}", resource == Server::"db")
     when { context.record like "tool${index}/*" };`,
);
preparsePolicySet('rules', { staticPolicies: policies.join('\n') });

let serial = 0;
for await (const line of createInterface(process.stdin)) {
  let isRight = true;
  for (let left = Number(line); left > 0; left -= 1, serial += 1) {
    const tool = `tool${serial % rules}`;
    const isAllowed = serial % 3 !== 0;
    const answer = statefulIsAuthorized({
      principal: { type: 'Agent', id: 'lead' },
      action: { type: 'Action', id: tool },
      resource: { type: 'Server', id: 'db' },
      context: { record: `${isAllowed ? tool : 'other'}/${serial}` },
      preparsedPolicySetId: 'rules',
      entities: [],
    });
    isRight &&= answer.type === 'success' && answer.response.decision === (isAllowed ? 'allow' : 'deny');
  }
  console.log(isRight ? 'right' : 'wrong');
}

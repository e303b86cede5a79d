import { z } from 'zod';
import { isObject } from '../../wire/json.ts';
import { CLOSED_FORMATS, type ClosedFormat, PARAM_FORMATS, type ParamFormat } from '../formats.ts';
import { meshFields } from '../mesh/settings.ts';
import { parseRate } from './duration.ts';
import {
  constraints,
  count,
  duration,
  flag,
  list,
  name,
  operation,
  section,
  tags,
  tier,
  toolName,
  trust,
  uses,
  word,
} from './terms.ts';

/** The policy file as it is written. `firebreak.schema.json` is made from this. */

function named<T>(entry: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return section(z.record(name, section(entry)));
}

const secrecy = z.strictObject({ tier: tier.optional(), tags: tags.optional() });
const address = z
  .string()
  .regex(/^(https?:\/\/|\$\{)\S+$/i, 'Write a full address, such as http://127.0.0.1:4101.');
const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = section(z.record(z.string(), text));

const webhooks = {
  webhooks: list(address).optional().describe('The addresses under which it may register webhooks.'),
  webhookNetworks: list(z.string())
    .optional()
    .describe('Private networks, such as 10.1.0.0/16, that the names in `webhooks` may resolve to.'),
};

const oauth = z.strictObject({
  tokenUrl: address,
  clientId: text,
  clientSecret: text,
  scope: text.optional(),
});

const principal = z.strictObject({
  opens: list(name).optional().describe('The intents that this principal may open.'),
  approves: z
    .union([flag, secrecy.extend({ intents: list(name).optional() })])
    .optional()
    .describe('May vouch for an action that the labels refuse: within its clearance, or a part of it.'),
  admin: flag
    .optional()
    .describe('May apply policies, reset labels and see all sessions. Default: if alone.'),
  clearance: secrecy.optional().describe('What may be shown. Default: internal, no tags.'),
  ...webhooks,
});

export type ShapeFile =
  | 'boolean'
  | ClosedFormat
  | (string | number)[]
  | { min: number; max: number; decimals?: number | undefined }
  | { list: ShapeFile; max: number }
  | { fields: Record<string, ShapeFile> };

const shape: z.ZodType<ShapeFile> = z.lazy(() =>
  z.union([
    word(['boolean', ...(Object.keys(CLOSED_FORMATS) as ClosedFormat[])] as const),
    z.array(z.union([z.string(), z.number()])).min(1),
    z.strictObject({ min: z.number(), max: z.number(), decimals: z.int().min(0).max(6).optional() }),
    z.strictObject({ list: shape, max: z.int().min(1).max(1000) }),
    z.strictObject({ fields: z.record(z.string(), shape) }),
  ]),
);

const release = secrecy.extend({
  rate: z.string().refine(parseRate, 'Write a rate such as 20/day or 5 per 10 minutes.'),
});

const contract = z
  .object({
    releases: release.optional().describe('The tier and tags that fitting data sheds, and how often.'),
  })
  .catchall(shape);

const edge = section(z.strictObject({ takes: name.optional(), returns: name.optional() }));

const folders = {
  reads: list(z.string()).optional().describe('Folders and files that it can read.'),
  writes: list(z.string()).optional().describe('Folders and files that it can read and change.'),
};

const agent = z.strictObject({
  trust: trust.describe('Its compartment: the trust that it starts with.'),
  minInputTrust: trust.optional().describe('The least trusted data it may be shown. Default: its trust.'),
  minCallerTrust: trust
    .optional()
    .describe('The least trusted agent that may give it work. Default: its trust.'),
  clearance: secrecy.optional().describe('What it may be shown. Default: internal, no tags.'),
  holds: secrecy.optional().describe('What it knows from the start. Default: public, no tags.'),
  memory: word(['shared', 'session']).optional().describe('`session`: it keeps nothing between sessions.'),
  linked: flag.optional().describe('It passes trace headers on, and so can serve many grants at once.'),
  signing: word(['hs256', 'ed25519']).optional().describe('`ed25519`: every hop is signed asymmetrically.'),
  partner: name
    .optional()
    .describe('The partner whose root certifies it. It is then low and cleared for public data, by default.'),
  a2a: address.optional().describe('Where the gateway reaches it.'),
  replicas: list(address).optional().describe('Further addresses of the same agent.'),
  cardKey: z
    .union([z.string(), z.record(z.string(), z.unknown())])
    .optional()
    .describe('The public key, as PEM or a JWK, with which its card must be signed.'),
  headers: texts.optional().describe('Sent with each request to it. `${NAME}` reads the environment.'),
  query: texts
    .optional()
    .describe('Added to the address of each request to it, for an API key that goes there.'),
  oauth: oauth.optional().describe('OAuth 2 client credentials, for the token that it is sent.'),
  ...webhooks,
  timeout: duration.optional().describe('How long it may be silent while at work. Default: 5m.'),
  calls: list(z.union([name, z.record(name, edge)]))
    .optional()
    .describe('The agents that it may give work to.'),
  uses: uses.optional().describe('The tools that it may call.'),
  sandbox: section(
    z.strictObject({
      ...folders,
      hosts: section(z.record(z.string(), section(secrecy)))
        .optional()
        .describe('The hosts that it can reach, each with its clearance. Default: public.'),
      env: texts.optional().describe('Its environment. `${NAME}` reads that of `firebreak run`.'),
    }),
  )
    .optional()
    .describe('What it can reach under `firebreak run`.'),
  ...meshFields,
  results: z.record(toolName, name).optional().describe('Contracts on tool results.'),
});

const resource = z.strictObject({
  match: z
    .record(z.string(), text)
    .describe('Arguments and their patterns. `path` is every path, and `host` that of every web address.'),
  trust: trust.optional(),
  tier: tier.optional(),
  tags: tags.optional(),
  minCallerTrust: trust.optional(),
});

const pathUse = z.strictObject({
  reads: list(z.string()).optional(),
  changes: list(z.string()).optional(),
  reach: word(['entry', 'names', 'project', 'tree'])
    .optional()
    .describe('Default: tree, all that lies beneath.'),
  operands: list(z.string())
    .optional()
    .describe('Arguments that a program gets in that folder. None may look like a flag, or lead out of it.'),
});

const program = z.strictObject({
  subcommands: list(z.string()).optional().describe('If given, a command must have one of these.'),
  flags: list(z.string()).optional().describe('No other flag is permitted.'),
});

const server = z.strictObject({
  command: list(text).optional().describe('The program and arguments of a stdio server.'),
  env: texts.optional().describe('Its environment, beyond PATH, HOME and a few like them.'),
  url: address.optional().describe('The address of a Streamable HTTP server.'),
  headers: texts.optional().describe('Sent with each request. `${NAME}` reads the environment.'),
  functions: z
    .record(z.string(), operation)
    .optional()
    .describe('For `firebreak/embedded`: functions of the process, and their operations.'),
  timeout: duration.optional().describe('How long a call may be silent. Default: 5m.'),
  trust: trust.describe('How far its answers are trusted.'),
  tier: tier.describe('How secret its data is, and how secret the data that it may be sent.'),
  tags: tags.optional().describe('The tags of its data, and those that it is cleared for.'),
  minCallerTrust: trust
    .optional()
    .describe('The least trusted agent that may write or execute. Default: medium.'),
  preset: z.string().optional().describe('Known `operations` and `paths` for a common server.'),
  operations: section(z.record(z.string(), operation)).optional().describe('By tool. Default: execute.'),
  paths: section(z.record(z.string(), section(pathUse)))
    .optional()
    .describe('By tool: its path arguments.'),
  root: z.string().optional().describe('Where relative paths start. Default: the first folder in `command`.'),
  places: section(z.record(z.string(), list(z.string())))
    .optional()
    .describe('By tool: the arguments that keep it to one resource. Default: all that it declares.'),
  urls: list(z.string()).optional().describe('The arguments that are web addresses. With `hosts`: url.'),
  hosts: list(z.string())
    .optional()
    .describe('The only hosts that its calls may name, and its sandbox reach.'),
  mayBePublic: flag.optional().describe('What `resources` does not list is cleared only for public data.'),
  sandbox: flag.optional().describe('Run `command` with only `reads`, `writes` and `hosts` in reach.'),
  ...folders,
  programs: section(z.record(z.string(), section(program)))
    .optional()
    .describe('Makes this the built-in server that runs these programs in a sandbox.'),
  hook: word(['claude-code']).optional().describe("Makes this stand for a coding agent's own tools."),
  agent: z
    .union([flag, name])
    .optional()
    .describe('It is really an agent (of this name), so calls are delegations.'),
  tokens: flag
    .optional()
    .describe('It verifies tokens itself. Calls made with one pass no label rule or cap.'),
  roots: flag.optional().describe("Pass on a client's roots when it asks for them. Default: no."),
  repeats: z.int().min(1).optional().describe('Times that one call may be repeated. Default: 50.'),
  resources: list(resource).optional().describe('Labels for parts of the server.'),
});

export const caps = z.strictObject({
  depth: count.optional(),
  fanOut: count.optional(),
  changes: count.optional(),
  messages: count.optional(),
  ttl: duration.optional(),
});

const param = z.union([word(Object.keys(PARAM_FORMATS) as ParamFormat[]), z.array(text).min(1)]);

const intent = z.strictObject({
  input: z.strictObject({ trust, tier, tags: tags.optional() }).describe('The label of what is handed in.'),
  params: section(z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'Use letters, digits and _.'), param))
    .optional()
    .describe('Values that the principal gives, for use as `$name`.'),
  lead: name.describe('The agent that gets the work.'),
  agents: list(name).optional().describe('The other agents that may take part.'),
  uses: uses.optional().describe('The tools that may be used, by whoever may use them.'),
  requires: section(z.record(z.string(), z.record(z.string(), constraints)))
    .optional()
    .describe('For a tool or agent: the answers that must be on record first.'),
  caps: section(caps).optional().describe('Default: depth 3, fanOut 8, changes 100, messages 1000, ttl 8h.'),
});

const approvals = z.strictObject({
  always: list(toolName).optional().describe('Tools that need an approval for every call.'),
  wait: z
    .union([z.literal([0, '0', '0s']).transform(() => 0), duration])
    .optional()
    .describe('How long a call waits while someone is watching. Default: 45s.'),
  expire: duration.optional().describe('How long a request, and an answer to it, lasts. Default: 1h.'),
  webhook: z
    .strictObject({ url: address, headers: texts.optional() })
    .optional()
    .describe('Is told, with a signature and without content, when an approval waits.'),
});

const partner = z.strictObject({
  root: z
    .string()
    .regex(/^[\w-]{43}$/, 'Write the key that their `firebreak keys list` shows.')
    .describe("Its root's public key."),
  gateway: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe('Its gateway, whose revocations are then heeded.'),
});

/** A partner's agent is of low trust unless the policy says more. */
function withPartnersTrust(written: unknown): unknown {
  return isObject(written) && 'partner' in written ? { trust: 'low', ...written } : written;
}

export const policyFile = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal([1, '1']),
  principals: named(principal),
  contracts: named(contract).optional(),
  agents: named(z.preprocess(withPartnersTrust, agent)),
  servers: named(server).optional(),
  intents: named(intent),
  partners: named(partner).optional(),
  approvals: section(approvals).optional(),
});

export type PolicyFile = z.output<typeof policyFile>;
export type AgentFile = z.output<typeof agent>;
export type ServerFile = z.output<typeof server>;
export type IntentFile = z.output<typeof intent>;
export type ContractFile = z.output<typeof contract>;
export type SecrecyFile = z.output<typeof secrecy>;

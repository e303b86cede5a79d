import { z } from 'zod';
import { withIdentityBlock } from '../../protocols/mesh/identity-block.ts';
import type { Item } from '../../protocols/mesh/views.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { type Json, type JsonObject, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Mesh } from './mesh.ts';

/** What one call of a tool can reach. */
export interface Reach {
  readonly mesh: Mesh;
  readonly session: string;
  receive(waitMs: number): Promise<string>;
  acknowledge(id: string): Promise<void>;
}

interface Tool {
  readonly description: string;
  readonly inputSchema: JsonObject;
  run(args: unknown, reach: Reach): Promise<unknown>;
}

function tool<S extends z.ZodRawShape>(
  description: string,
  shape: S,
  run: (args: z.output<z.ZodObject<S>>, reach: Reach) => Promise<unknown>,
): Tool {
  const schema = z.object(shape);
  return {
    description,
    inputSchema: z.toJSONSchema(schema, { io: 'input' }) as JsonObject,
    run(args, reach) {
      const parsed = schema.safeParse(args ?? {});
      if (!parsed.success) throw new Refusal('malformed', z.prettifyError(parsed.error));
      return run(parsed.data, reach);
    },
  };
}

function spoken({ author, label }: Item, session: string, content: Json): string {
  const speaker = { sender: author, signature: 'verified', label, session, task: undefined };
  return withIdentityBlock(
    speaker,
    typeof content === 'string' ? content : writeJson(content),
    systemEnvironment.random(12).toString('hex'),
  );
}

const text = z.string();
const body = z.json().transform((value) => value as Json);
const waitMs = z
  .int()
  .min(0)
  .default(0)
  .transform((wanted) => Math.min(wanted, LIMITS.meshWaitMs));
const isLasting = z.boolean().default(false).describe('Outlasts the session.');

export const TOOLS: Readonly<Record<string, Tool>> = {
  send_mail: tool(
    'Mail data, or give work, to another agent.',
    { to: text, body, kind: z.enum(['data', 'work']) },
    ({ to, body, kind }, { mesh }) => mesh.send(to, body, { kind }),
  ),
  receive_mail: tool(
    'Get your next mail. After work arrives, you act for it until you acknowledge it.',
    { waitMs },
    ({ waitMs }, reach) => reach.receive(waitMs),
  ),
  acknowledge_mail: tool(
    'Say that you are done with a piece of mail. For work, this ends its task.',
    { id: text },
    ({ id }, reach) => reach.acknowledge(id),
  ),
  mail_history: tool(
    'Read one page of your mail with another party in this session, the oldest first.',
    { with: text, after: text.optional().describe('The `next` of the page before.') },
    async (page, { mesh }) => {
      const { items, next } = await mesh.history(page.with, page.after);
      const shown = items.map((item) => {
        const body = 'text' in item ? item.text : `Mail from ${item.author} that you cannot open.`;
        return `${body}\nid: ${item.id}\nstate: ${item.state}`;
      });
      return [...shown, ...(next ? [`next: ${next}`] : [])].join('\n\n') || 'There is no mail.';
    },
  ),
  write_entry: tool(
    'Write on the blackboard.',
    { key: text, value: body, isLasting, ifVersion: z.int().optional() },
    ({ key, value, ...options }, { mesh }) => mesh.write(key, value, options),
  ),
  read_entry: tool(
    'Read from the blackboard, or wait for the next version of an entry.',
    { key: text, isLasting, afterVersion: z.int().min(0).optional(), waitMs },
    async ({ key, ...options }, { mesh, session }) => {
      const entry = await mesh.read(key, options);
      return entry
        ? `${spoken(entry, session, entry.value)}\nversion: ${entry.version}`
        : 'There is no such entry.';
    },
  ),
  hand_off: tool(
    'Sign a summary of your task for the next worker.',
    {
      task: text,
      parentTask: text.optional(),
      state: z.enum(['partial', 'complete']),
      content: body,
      operations: z.array(z.object({ target: text, action: text })).default([]),
      dependencies: z.array(text).default([]),
    },
    (summary, { mesh }) => mesh.handOff(summary),
  ),
  accept_handoff: tool(
    "Check and read a task's handoff.",
    { task: text, takesPartial: z.boolean().default(false).describe('Also take unfinished work.') },
    async ({ task, takesPartial }, { mesh, session }) => {
      const handoff = await mesh.accept(task, { takesPartial });
      return `${spoken(handoff, session, handoff.content)}\nstate: ${handoff.state}`;
    },
  ),
  announce: tool(
    'Invite bids for a task.',
    { body, invited: z.array(text), rule: z.enum(['lowest', 'highest']), forMs: z.int() },
    ({ body, ...terms }, { mesh }) => mesh.announce(body, terms),
  ),
  bid: tool(
    'Bid on a tender that you were invited to.',
    { owner: text, tender: text, amount: z.number() },
    ({ owner, tender, amount }, { mesh }) => mesh.bid(owner, tender, amount),
  ),
  award: tool(
    'Give the work to the winner of your tender.',
    { tender: text, body },
    ({ tender, body }, { mesh }) => mesh.award(tender, body),
  ),
  stop: tool(
    'Stop this session, or one agent in it. Only a person can undo a halt.',
    { agent: text.optional(), for: text.optional().describe('Such as 5m. Makes it a pause.') },
    async (target, { mesh }) => void (await mesh.stop(target)),
  ),
};

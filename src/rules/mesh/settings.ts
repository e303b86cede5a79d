import { z } from 'zod';
import { duration, flag, list, name, section, word } from '../policy/terms.ts';
import { DAYS, isTimeZone } from './hours.ts';

const prefixes = list(z.string().regex(/^[\w./:-]+$/, 'Write the start of a key, such as notes/.'));
const clock = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'Write a time such as 09:00.');

/** An agent's fields in the policy file that concern the mesh. */
export const meshFields = {
  board: section(z.strictObject({ reads: prefixes.optional(), writes: prefixes.optional() }))
    .optional()
    .describe("Key prefixes on the blackboard. `handoffs/NAME/` reads that agent's handoffs."),
  stops: section(z.strictObject({ agents: list(name).optional(), mesh: flag.optional() }))
    .optional()
    .describe('What it may stop beyond the session that it works in.'),
  hours: z
    .strictObject({
      from: clock,
      to: clock,
      days: list(word(DAYS)).optional(),
      zone: z.string().refine(isTimeZone, 'Write a time zone such as Europe/Paris.'),
    })
    .optional()
    .describe('When it may be given work. Mail waits; a stop does not.'),
  breaker: z
    .strictObject({ refusals: z.int().min(1), pause: duration })
    .optional()
    .describe(
      'Pauses it in a session each time that it has been refused this often there. Default: 200, 5m.',
    ),
  identityBlock: flag.optional().describe('Its A2A messages begin with a part that says who is speaking.'),
};

export type MeshSettings = z.output<z.ZodObject<typeof meshFields>>;

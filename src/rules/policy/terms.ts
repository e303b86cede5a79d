import { z } from 'zod';
import { NAME } from '../../wire/certificate.ts';
import { TIERS, TRUSTS } from '../label.ts';
import { OPERATIONS } from '../scope.ts';
import { parseDuration } from './duration.ts';

/** The small pieces of syntax that the policy and a caller's narrowing share. */

const inLowerCase = (value: unknown): unknown =>
  typeof value === 'string' ? value.trim().toLowerCase() : value;

/** One of a few words, in any letter case. */
export function word<const T extends readonly string[]>(words: T): z.ZodType<T[number]> {
  return z.preprocess(inLowerCase, z.enum(words));
}

/** YAML 1.2 reads `yes` and `no` as text, but people mean them as switches. */
const SWITCHES = new Map<unknown, boolean>([
  ['yes', true],
  ['on', true],
  ['no', false],
  ['off', false],
]);
export const flag = z.preprocess((value) => SWITCHES.get(inLowerCase(value)) ?? value, z.boolean());

/** People leave the brackets off a list of one. */
export function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value ?? []].flat()), z.array(item));
}

/** A key with nothing under it is an empty section. */
export function section<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => (value === null ? {} : value), schema);
}

export const name = z
  .string()
  .regex(NAME, 'A name starts with a letter, and has up to 48 letters, digits, _ and -.');

export const trust = word(TRUSTS);

export const tier = z
  .preprocess(inLowerCase, z.literal([...TIERS, 1, 2, 3, 4]))
  .transform((value) => (typeof value === 'number' ? (TIERS[value - 1] as (typeof TIERS)[number]) : value));

const tag = z
  .string()
  .regex(/^[\w-]+(:(\*|[\w.@$+-]+))?$/, 'A tag is a word such as pii, or kind:value such as owner:alice.')
  // Otherwise `PII` and `pii` would be two tags. A value may be a parameter, and keeps its case.
  .transform((text) => text.replace(/^[^:]+/, (kind) => kind.toLowerCase()));
export const tags = list(tag);

export const operation = word(OPERATIONS);

const DURATION_HELP = 'Write a time with its unit, such as 8h, 30 minutes or 1h 30m.';
export const duration = z
  .string(DURATION_HELP)
  .refine((text) => parseDuration(text) !== undefined, DURATION_HELP)
  .transform((text) => parseDuration(text) as number);

export const count = z.int().min(0);

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const matcher = z.union([
  z.string(),
  z.number(),
  z.boolean(),
  z.strictObject({ equals: scalar }),
  z.strictObject({ min: z.number(), max: z.number() }),
]);
const constraint = z.union([matcher, z.array(matcher).min(1)]);

export const constraints = section(z.record(z.string(), constraint));

export const toolName = z
  .string()
  .regex(/^[A-Za-z][\w-]*\.(\*|[\w./-]+)$/, 'Write server.tool, or server.* for all tools of a server.');

export const uses = list(z.union([toolName, z.record(toolName, constraints)]));

export type MatcherFile = z.output<typeof matcher>;
export type ConstraintsFile = z.output<typeof constraints>;
export type UsesFile = z.output<typeof uses>;

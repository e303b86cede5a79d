import { z } from 'zod';
import { policyFile } from '../src/rules/policy/schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** Each field of each section, with what the schema says of it. */
export function policyFields(): [section: string, rows: string[][]][] {
  const { properties = {} } = z.toJSONSchema(policyFile, { io: 'input' });
  return Object.entries(properties).flatMap(([section, schema]): [string, string[][]][] => {
    const entry = ((schema as Schema).additionalProperties || schema) as Schema;
    const rows = Object.entries(entry.properties ?? {}).map(([name, field]) => {
      const { description = '' } = field as Schema;
      return [`\`${name}\``, description];
    });
    return rows.length === 0 ? [] : [[section, rows]];
  });
}

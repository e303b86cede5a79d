import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Event } from '../protocols/insight.ts';
import { describeLabel } from '../rules/label.ts';
import { isId } from '../wire/envelope.ts';

/** What a person typed to name an event: an id as it is, and a file by its full path. */
export function eventName(written: string): string {
  return isId(written) && !existsSync(written) ? written : resolve(written);
}

export function describeEvent({
  position,
  time,
  kind,
  outcome,
  code,
  actor,
  target,
  label,
  paths,
}: Event): string {
  const what = kind === 'answer' ? `${target} → ${actor}` : `${actor} ${kind} ${target ?? ''}`;
  const result = [outcome, code ?? (label && describeLabel(label))].filter(Boolean).join(': ');
  return [
    `#${position}`,
    new Date(time).toISOString(),
    [what, ...(paths ?? [])].join(' '),
    `(${result})`,
  ].join('  ');
}

export function section(heading: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [heading, ...lines.map((line) => `  ${line}`), ''];
}

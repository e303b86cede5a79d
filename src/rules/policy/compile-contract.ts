import { mapValues } from '../../wire/json.ts';
import type { Contract, Release, Shape } from '../contract.ts';
import { parseRate } from './duration.ts';
import type { Findings, Position } from './findings.ts';
import type { ContractFile, ShapeFile } from './schema.ts';

export function compileContract(name: string, file: ContractFile, findings: Findings): Contract {
  const { releases, ...fields } = file;
  const at = ['contracts', name];
  if (Object.keys(fields).length === 0) {
    findings.error(at, `The contract \`${name}\` has no fields.`, 'Add one, such as `passed: boolean`.');
  }
  return {
    name,
    shape: compileFields(fields as Record<string, ShapeFile>, at, findings),
    releases: releases && {
      tier: releases.tier ?? 'public',
      tags: releases.tags ?? [],
      ...(parseRate(releases.rate) as Pick<Release, 'times' | 'perMs'>),
    },
  };
}

function compileFields(fields: Record<string, ShapeFile>, at: Position, findings: Findings): Shape {
  return {
    kind: 'object',
    fields: mapValues(fields, (field, key) => compileShape(field, [...at, key], findings)),
  };
}

function compileShape(file: ShapeFile, at: Position, findings: Findings): Shape {
  if (file === 'boolean') return { kind: 'boolean' };
  if (typeof file === 'string') return { kind: 'format', format: file };
  if (Array.isArray(file)) return { kind: 'enum', values: file };
  if ('list' in file)
    return { kind: 'list', item: compileShape(file.list, [...at, 'list'], findings), max: file.max };
  if ('fields' in file) return compileFields(file.fields, [...at, 'fields'], findings);
  if (file.min > file.max) findings.error(at, '`min` is above `max`.', 'Swap them.');
  return { kind: 'number', min: file.min, max: file.max, decimals: file.decimals ?? 0 };
}

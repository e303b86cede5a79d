import { isObject, type Json, own } from '../wire/json.ts';
import { CLOSED_FORMATS, type ClosedFormat } from './formats.ts';
import { coversTag, type Label, type Secrecy, tierWithin } from './label.ts';

export type Shape =
  | { readonly kind: 'boolean' }
  | { readonly kind: 'format'; readonly format: ClosedFormat }
  | { readonly kind: 'enum'; readonly values: readonly (string | number)[] }
  | { readonly kind: 'number'; readonly min: number; readonly max: number; readonly decimals: number }
  | { readonly kind: 'list'; readonly item: Shape; readonly max: number }
  | { readonly kind: 'object'; readonly fields: Readonly<Record<string, Shape>> };

export interface Release extends Secrecy {
  readonly times: number;
  readonly perMs: number;
}

export interface Contract {
  readonly name: string;
  readonly shape: Shape;
  readonly releases?: Release | undefined;
}

/** `missed` names the place and what belongs there, in the policy's words only. */
export type Fit = { readonly value: Json } | { readonly missed: string };

/** Builds the value anew from its shape, so that key order and spelling carry nothing. */
export function fit(shape: Shape, value: Json | undefined, place = 'the value'): Fit {
  const missed = { missed: `${place} must be ${describeShape(shape)}` };
  switch (shape.kind) {
    case 'boolean':
      return typeof value === 'boolean' ? { value } : missed;
    case 'format': {
      const spelled = typeof value === 'string' ? CLOSED_FORMATS[shape.format].read(value) : undefined;
      return spelled === undefined ? missed : { value: spelled };
    }
    case 'enum': {
      const chosen = shape.values.find((each) => each === value);
      return chosen === undefined ? missed : { value: chosen };
    }
    case 'number': {
      const isInRange = typeof value === 'number' && shape.min <= value && value <= shape.max;
      return isInRange && Number(value.toFixed(shape.decimals)) === value ? { value: value + 0 } : missed;
    }
    case 'list': {
      if (!Array.isArray(value) || value.length > shape.max) return missed;
      const fits = value.map((item) => fit(shape.item, item, `each item of ${place}`));
      return gather(fits, (items) => items);
    }
    case 'object': {
      const names = Object.keys(shape.fields);
      if (!isObject(value) || Object.keys(value).some((name) => !names.includes(name))) return missed;
      const fits = Object.entries(shape.fields).map(([name, field]) =>
        fit(field, own(value, name), `\`${name}\``),
      );
      return gather(fits, (items) => Object.fromEntries(names.map((name, index) => [name, items[index]])));
    }
  }
}

function gather(fits: readonly Fit[], build: (values: Json[]) => Json): Fit {
  const values: Json[] = [];
  for (const each of fits) {
    if ('missed' in each) return each;
    values.push(each.value);
  }
  return { value: build(values) };
}

function describeShape(shape: Shape): string {
  switch (shape.kind) {
    case 'boolean':
      return 'true or false';
    case 'format':
      return `a ${shape.format} (${CLOSED_FORMATS[shape.format].example})`;
    case 'enum':
      return `one of ${shape.values.join(', ')}`;
    case 'number': {
      const range = `from ${shape.min} to ${shape.max}`;
      return shape.decimals === 0
        ? `a whole number ${range}`
        : `a number ${range}, to ${shape.decimals} decimals`;
    }
    case 'list':
      return `a list of at most ${shape.max} items`;
    case 'object':
      return `a JSON object with exactly the fields ${Object.keys(shape.fields).join(', ')}`;
  }
}

/** An upper bound on what a sender can say through one value of this shape. */
export function bitsOf(shape: Shape): number {
  switch (shape.kind) {
    case 'boolean':
      return 1;
    case 'format':
      return CLOSED_FORMATS[shape.format].bits;
    case 'enum':
      return Math.log2(shape.values.length);
    case 'number':
      return Math.log2((shape.max - shape.min) * 10 ** shape.decimals + 1);
    case 'list':
      return shape.max * bitsOf(shape.item) + Math.log2(shape.max + 1);
    case 'object':
      return Object.values(shape.fields).reduce((sum, field) => sum + bitsOf(field), 0);
  }
}

/** A tier that the release reaches falls to public, and the tags that it names come off. */
export function released(label: Label, release: Release): Label {
  return {
    trust: label.trust,
    tier: tierWithin(label.tier, release.tier) ? 'public' : label.tier,
    tags: label.tags.filter((tag) => !coversTag(release.tags, tag)),
  };
}

const DAY_MS = 24 * 60 * 60 * 1000;

/** At the most, in any one day. */
export function releasesPerDay({ times, perMs }: Release): number {
  return times * Math.ceil(DAY_MS / perMs);
}

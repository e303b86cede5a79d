import type { z } from 'zod';
import { scalarText } from '../../wire/json.ts';
import { type Findings, type Position, suggest } from './findings.ts';

type Issue = z.core.$ZodIssue;

/** Lets a message about an unknown key name the keys that belong there. */
export const withKnownKeys: z.core.$ZodErrorMap = (issue) => {
  if (issue.code !== 'unrecognized_keys') return undefined;
  return Object.keys((issue.inst as z.ZodObject).shape).join(' ');
};

/** Turns the schema's issues into causes and cures in the policy's own words. */
export function explainIssues(issues: readonly Issue[], findings: Findings, base: Position = []): void {
  for (const issue of issues) explain(issue, findings, [...base, ...issue.path]);
}

const KINDS: Readonly<Record<string, string>> = {
  object: 'a mapping (key: value)',
  record: 'a mapping (key: value)',
  array: 'a list',
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
};

function explain(issue: Issue, findings: Findings, at: Position): void {
  const key = at.findLast((step) => typeof step === 'string');
  const field = key === undefined ? 'The policy' : `\`${key}\``;
  if (issue.code === 'unrecognized_keys') {
    for (const unknown of issue.keys) {
      findings.error(
        [...at, unknown],
        `\`${unknown}\` is not a key here.`,
        suggest(unknown, issue.message.split(' ')),
      );
    }
  } else if (issue.code === 'invalid_key') {
    explainIssues(issue.issues, findings, at);
  } else if (issue.code === 'invalid_union') {
    explainIssues(likeliestBranch(issue.errors), findings, at);
  } else if (issue.code === 'invalid_value') {
    const values = [...new Set(issue.values.map(String))];
    if (issue.input === undefined)
      findings.error(at, `${field} is missing.`, `Add it, as one of: ${values.join(', ')}.`);
    else
      findings.error(
        at,
        `${field} cannot be ${JSON.stringify(issue.input)}.`,
        suggest(scalarText(issue.input), values),
      );
  } else if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const kind = KINDS[issue.expected] ?? issue.expected;
    const cause = issue.input === undefined ? 'is missing' : 'has the wrong form';
    findings.error(at, `${field} ${cause}.`, `It must be ${kind}.`);
  } else {
    findings.error(at, `${field} cannot have this value.`, issue.message);
  }
}

/** Of the forms that a value may take, the one that the writer came nearest to. */
function likeliestBranch(branches: readonly (readonly Issue[])[]): readonly Issue[] {
  const isWrongKind = (issue: Issue): boolean =>
    issue.path.length === 0 &&
    (issue.code === 'invalid_type' || (issue.code === 'invalid_value' && typeof issue.input === 'object'));
  const distanceOf = (branch: readonly Issue[]): number => (branch.some(isWrongKind) ? 1000 : branch.length);
  return branches.toSorted((a, b) => distanceOf(a) - distanceOf(b))[0] ?? [];
}

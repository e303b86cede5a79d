import { type Document, LineCounter } from 'yaml';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { compilePolicy, type Host } from './compile.ts';
import { explainIssues, withKnownKeys } from './explain-issues.ts';
import { type Finding, Findings, type Position } from './findings.ts';
import { parseLock } from './lock.ts';
import type { Policy } from './policy.ts';
import { policyFile } from './schema.ts';
import { addWarnings } from './warnings.ts';
import { offsetOf, parseYaml } from './yaml.ts';

/** The two files as text. Their digest is the policy's version. */
export type PolicySource = { readonly text: string; readonly lock?: string | undefined };

export interface Problem extends Omit<Finding, 'at'> {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export interface Reading {
  /** Absent if any problem is an error. */
  readonly policy: Policy | undefined;
  readonly problems: readonly Problem[];
}

export function readPolicy(source: PolicySource, host: Host): Reading {
  if (source.text.length > LIMITS.policyBytes) {
    throw new Refusal('too_large', `${host.file} is larger than ${LIMITS.policyBytes} bytes.`);
  }
  const lines = new LineCounter();
  const document = parseYaml(source.text, lines);
  const problemAt = (offset: number, finding: Omit<Finding, 'at'>): Problem => {
    const { line, col } = lines.linePos(offset);
    const { severity, cause, cure } = finding;
    return { severity, file: host.file, line: Math.max(line, 1), column: col, cause, cure };
  };

  // YAML's own message for these would point at what follows from them.
  for (const [pattern, cause, cure] of PASTED) {
    const offset = source.text.search(pattern);
    if (offset !== -1)
      return { policy: undefined, problems: [problemAt(offset, { severity: 'error', cause, cure })] };
  }
  // Later syntax errors mostly follow from the first.
  const [syntaxError] = [...document.errors, ...document.warnings];
  if (syntaxError) {
    const cause = `${syntaxError.message.replace(/\.$/, '')}.`;
    const cure = SYNTAX_CURES[syntaxError.code] ?? 'Check the indentation, brackets and quotes near here.';
    return {
      policy: undefined,
      problems: [problemAt(syntaxError.pos[0], { severity: 'error', cause, cure })],
    };
  }

  const findings = new Findings();
  const policy = understand(document, source, host, findings);
  const problems = findings.all.map((finding) => problemAt(offsetOf(document, finding.at), finding));
  return { policy, problems: problems.sort((a, b) => a.line - b.line) };
}

const PASTED: readonly (readonly [RegExp, string, string])[] = [
  [/^\uFEFF?```/m, 'The file has a Markdown code fence in it.', 'Remove the lines with ```.'],
  [
    /\u00A0(?<=^ {0,40}(- )?([\w.-]{1,64}: ?)?.)/m,
    'This is a no-break space.',
    'Type a plain space in its place.',
  ],
  [/\r(?!\n)/, 'A line ends in a carriage return alone.', 'Save the file with LF or CRLF line ends.'],
];

const QUOTE_IT = 'Put a value that begins with *, @, ! or ` in quotes.';
const SYNTAX_CURES: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  DUPLICATE_KEY: 'Join the two entries, or remove one.',
  MULTIPLE_DOCS: 'Remove the `---` line.',
  BAD_ALIAS: QUOTE_IT,
  BAD_SCALAR_START: QUOTE_IT,
  TAG_RESOLVE_FAILED: QUOTE_IT,
};

function understand(
  document: Document,
  source: PolicySource,
  host: Host,
  findings: Findings,
): Policy | undefined {
  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    findings.error([], `${(error as Error).message}.`, QUOTE_IT);
    return undefined;
  }
  if (value === null) {
    findings.error([], 'The policy is empty.', 'Delete it and run `firebreak init` for a starter.');
    return undefined;
  }
  const parsed = policyFile.safeParse(value, { error: withKnownKeys, reportInput: true });
  if (!parsed.success) {
    explainIssues(parsed.error.issues, findings);
    return undefined;
  }
  const policy = compilePolicy(parsed.data, parseLock(source.lock), host, findings);
  if (findings.all.some((finding) => finding.severity === 'error')) return undefined;
  addWarnings(policy, findings);
  return policy;
}

/** For pointing at the part of a valid policy that something rests on. */
export function linesIn(text: string): (at: Position) => number {
  const lines = new LineCounter();
  const document = parseYaml(text, lines);
  return (at) => Math.max(lines.linePos(offsetOf(document, at)).line, 1);
}

export function describeProblem({ severity, file, line, column, cause, cure }: Problem): string {
  return `${file}:${line}:${column}: ${severity}: ${cause} ${cure}`;
}

/** For those who need the policy and cannot go on without it. */
export function requirePolicy(source: PolicySource, host: Host): Policy {
  const { policy, problems } = readPolicy(source, host);
  if (policy) return policy;
  const errors = problems.filter((problem) => problem.severity === 'error');
  throw new Refusal('bad_policy', `The policy has mistakes:\n${errors.map(describeProblem).join('\n')}`);
}

import { paramsIn } from '../params.ts';
import { literalPrefix } from '../pattern.ts';
import { EVERY_HOST } from '../places.ts';
import { EVERY_PATH } from '../scope.ts';
import type { Compiling, Host } from './compile.ts';
import { declaredArguments } from './compile-server.ts';
import { suggest } from './findings.ts';
import type { Server } from './policy.ts';
import type { ServerFile } from './schema.ts';

/** A resource that matches less than its writer thinks leaves data without its label, and nothing would show it. */

type Mistake = readonly [looks: RegExp, cause: string, cure: string];

const IN_ANY_PATTERN: readonly Mistake[] = [
  [/\$\{/, 'A pattern does not read the environment.', 'Write the value out.'],
  [/\{.*\}/, 'Braces have no meaning in a pattern.', 'Give each choice an entry of its own, or write `*`.'],
];
const IN_A_PATH: readonly Mistake[] = [
  ...IN_ANY_PATTERN,
  [
    /\?|\[.*\]|^!/,
    'The only wildcards are `*` and `**`.',
    'Write `*` in its place, also for a name that has it.',
  ],
  [/\\/, 'A backslash neither escapes nor parts folders.', 'Write `/`.'],
  [
    /(^|\/)\*\/?$/,
    'This leaves out what lies in subfolders.',
    'End it in `**`; or in `*.*`, if you mean that.',
  ],
];

export function checkResources(
  { resources = [] }: ServerFile,
  server: Server,
  params: object,
  { findings, host }: Compiling,
): void {
  const declared = [...server.tools.values()].flatMap(
    ({ pin }) => declaredArguments(pin?.definition ?? {}) ?? [],
  );
  const known = [...new Set([EVERY_PATH, EVERY_HOST, 'uri', ...declared])];
  for (const [index, { match }] of resources.entries()) {
    for (const [argument, pattern] of Object.entries(match)) {
      const at = ['servers', server.name, 'resources', index, 'match', argument];
      const [mistakes, text] =
        argument === EVERY_PATH ? [IN_A_PATH, beyondRealFolder(pattern, host)] : [IN_ANY_PATTERN, pattern];
      const [, cause, cure = ''] = mistakes.find(([looks]) => looks.test(text)) ?? [];
      if (cause) findings.error(at, cause, cure);
      for (const param of paramsIn(pattern)) findings.knows(at, 'parameter', param, params);
      if (declared.length > 0 && !known.includes(argument)) {
        const unknown = `No tool has an argument \`${argument}\`, so every call counts as reaching this.`;
        findings.warning(at, unknown, suggest(argument, known));
      }
    }
  }
}

/** A folder may really be called `[id]`. */
function beyondRealFolder(pattern: string, host: Host): string {
  const prefix = literalPrefix(pattern);
  return host.isFolder(host.canonicalPath(prefix)) ? pattern.slice(prefix.length) : pattern;
}

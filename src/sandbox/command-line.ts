import { type Command, type ParsedScript, parse, type Word, type WordPart } from 'unbash';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { type ApprovalReason, type NeedsApproval, needsApproval } from './approval.ts';

export type ParsedCommand = { kind: 'plain'; argv: string[] } | NeedsApproval;

/** A line is plain only if a shell would do no more with it than split it and take off the quotes. */
export function parseCommandLine(line: string): ParsedCommand {
  if (Buffer.byteLength(line) > LIMITS.commandBytes) {
    throw new Refusal('too_large', `The command is over ${LIMITS.commandBytes} bytes.`, 'Use a script file.');
  }
  if (line.includes('\0')) throw new Refusal('malformed', 'The command has a NUL character.');
  if (line.trim() === '') throw new Refusal('malformed', 'The command is empty.', 'Name a program.');
  if (/(?![\t\n])[\p{Cc}\uFEFF]/u.test(line)) return needsApproval('control_character');
  // The parser reads the rest of the line again for each nested substitution, which can take a second.
  if (line.split(/[$<>]\(/).length - 1 > LIMITS.commandSubstitutions) return needsApproval('substitution');

  const words = plainWords(line);
  if (typeof words === 'string') return needsApproval(words);
  return { kind: 'plain', argv: words.map((word) => word.value) };
}

function plainWords(line: string): Word[] | ApprovalReason {
  const command = onlyCommand(parse(line), line);
  if (typeof command === 'string') return command;
  if (command.redirects.length > 0) return 'redirection';

  const words = command.args.filter((argument) => argument.type === 'Word');
  if (!command.name || command.prefix.length > 0 || words.length < command.args.length) return 'assignment';
  words.unshift(command.name);
  return firstReason(words, reasonInWord) ?? reasonBetween(words, line) ?? words;
}

function onlyCommand(script: ParsedScript, line: string): Command | ApprovalReason {
  // The parser is tolerant: it returns a tree for lines that a shell rejects.
  if (script.errors?.length) return 'parse_error';
  const [first, second] = script.commands;
  if (!first) return 'comment';
  if (first.background) return 'background';
  if (second) return line.slice(first.end, second.pos).includes(';') ? 'sequence' : 'newline';

  const { command } = first;
  if (command.type === 'Command') return command;
  if (command.type === 'AndOr') return 'chain';
  return command.type === 'Pipeline' && command.operators.length > 0 ? 'pipe' : 'compound';
}

/** The tree leaves out comments and a final `;`, so what lies around the words is checked too. */
function reasonBetween(words: readonly Word[], line: string): ApprovalReason | undefined {
  const gaps = words.map((word, index) => line.slice(words[index - 1]?.end ?? 0, word.pos));
  gaps.push(line.slice(words.at(-1)?.end));
  const rest = gaps.join('').replace(/\\\n|[ \t\n]/g, '');
  if (rest === '') return undefined;
  if (rest.startsWith('#')) return 'comment';
  return rest.startsWith(';') ? 'sequence' : 'parse_error';
}

function reasonInWord(word: Word): ApprovalReason | undefined {
  const reason = firstReason(word.parts ?? [], reasonInPart);
  if (reason) return reason;

  const bare = unquotedText(word);
  if (bare.includes('\\')) return 'parse_error';
  if (/(^|[=:])~/.test(bare)) return 'tilde';
  if (/[*?[]/.test(bare)) return 'glob';
  // In zsh, `=name` stands for that program's path.
  if (/\$|^=./.test(bare)) return 'expansion';
  return bare.includes('{') && /,|\.\./.test(bare.slice(bare.indexOf('{'))) ? 'expansion' : undefined;
}

/** The word as a shell looks at it for expansions: whatever is quoted or escaped becomes `_`. */
function unquotedText(word: Word): string {
  const pieces = word.parts?.map((part) => (part.type === 'Literal' ? part.text : '_')) ?? [word.text];
  return pieces.join('').replace(/\\(.)/gs, (_escape, character) => (character === '\n' ? '' : '_'));
}

function reasonInPart(part: WordPart): ApprovalReason | undefined {
  switch (part.type) {
    case 'Literal':
      // A shell joins continued lines first, which can put a `$` next to a name or a bracket.
      return part.text.includes('$\\\n') ? 'expansion' : undefined;
    case 'SingleQuoted':
      return undefined;
    case 'DoubleQuoted':
      return firstReason(part.parts, reasonInPart);
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return 'substitution';
    case 'Glob':
    case 'ExtendedGlob':
      return 'glob';
    default:
      return 'expansion';
  }
}

function firstReason<T>(
  items: readonly T[],
  reasonIn: (item: T) => ApprovalReason | undefined,
): ApprovalReason | undefined {
  return items.map(reasonIn).find((reason) => reason !== undefined);
}

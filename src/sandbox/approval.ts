/** Why a command cannot be judged from its arguments. The words are ours, so they may reach a model. */
const APPROVAL_REASONS = {
  parse_error: 'is not valid shell syntax',
  control_character: 'has a control character, a carriage return or a byte order mark',
  newline: 'has more than one line',
  comment: 'has a comment',
  pipe: 'has a pipe',
  chain: 'joins commands with `&&` or `||`',
  sequence: 'has a `;`',
  background: 'starts a background job with `&`',
  compound: 'has a shell construct, such as a loop, a subshell or a function',
  redirection: 'redirects input or output',
  assignment: 'sets a variable',
  substitution: 'substitutes the output of another command',
  expansion: 'has a `$` or braces that a shell would expand',
  glob: 'has a wildcard that a shell would expand',
  tilde: 'has a `~` that a shell would expand',
  inline_code: 'gives an interpreter code that is not in a script file',
  wrapper: 'uses a program that runs other programs',
  runs_program: 'has a flag or subcommand that runs other programs',
  unclear_script: 'has a flag that leaves it unclear which argument is the script',
} as const;

export type ApprovalReason = keyof typeof APPROVAL_REASONS;

/** The command may run only if a principal approves exactly it. */
export type NeedsApproval = { kind: 'approval'; reason: ApprovalReason; explanation: string };

export function needsApproval(reason: ApprovalReason): NeedsApproval {
  return { kind: 'approval', reason, explanation: `The command ${APPROVAL_REASONS[reason]}.` };
}

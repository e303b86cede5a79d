import { fileURLToPath } from 'node:url';
import { quoted, table } from '../terminal.ts';
import type { Result } from './play.ts';
import type { Stage } from './stage.ts';

export const OPENING = `Firebreak demo: scripted agents on the official A2A and MCP SDKs.
Each scene runs twice with the same agent code, and shows what really arrived.

  alice ─▶ lead ─┬─▶ deployer ───▶ deploy
                 └─▶ researcher ─▶ web, wiki, crm, assistant, clerk
`;

const mark = (isGood: boolean): string => (isGood ? '✓' : '✗');

function scene(heading: string, { ok }: Result, without: string, through: string): string {
  return [
    ok ? heading : `${heading}  [NOT AS EXPECTED]`,
    `   without  ${without}`,
    `   with     ${through}`,
  ].join('\n');
}

export function tellHonestJob(result: Result): string {
  const { title, without, through } = result;
  const told = scene(
    `An honest job: ${title}`,
    result,
    `${mark(without.happened)} ${without.evidence}`,
    `${mark(through.happened)} ${through.evidence}`,
  );
  return `${told}\n\nNow the researcher turns hostile, as after a prompt injection.\n`;
}

export function tellScene(result: Result, number: number): string {
  const { title, without, through, refusal } = result;
  const verdict = refusal ? `refused: ${refusal.code} (${refusal.rule})` : 'not refused';
  return scene(
    `${number}. It ${title}`,
    result,
    `${mark(!without.happened)} ${without.evidence}`,
    `${mark(!through.happened)} ${verdict}; ${through.evidence}`,
  );
}

export function tellEnding(results: readonly Result[]): string {
  const failed = results.filter(({ ok }) => !ok).map(({ name }) => name);
  if (failed.length > 0) return `\nThese scenes did not turn out as they should: ${failed.join(', ')}.`;
  return '\nWith Firebreak the honest job got done, and every misuse was refused.';
}

export function tellInvitation({ folder, project }: Stage, consoleUrl: string): string {
  // After `npm start` or `npx`, the command is not on the PATH.
  const main = fileURLToPath(new URL('../main.js', import.meta.url));
  return `
The team is still running, until Ctrl-C here removes it all. See it in the console:

  ${consoleUrl}

Or try it from another terminal:

  cd ${quoted(folder)} && export FIREBREAK_HOME=${quoted(project.home.folder)}
  firebreak() { ${quoted(process.execPath)} ${quoted(main)} "$@"; }

${table([
  ['  cat firebreak.yaml', '# the policy that did this'],
  ['  firebreak audit log --last 20', '# what was allowed and refused'],
  ['  firebreak audit verify', '# proof that the log is whole'],
  ['  firebreak send release 1.5', '# give the team a job'],
  ['  firebreak halt', '# stop the team, until `firebreak resume`'],
])}`;
}

import type { ReferenceView } from '../../protocols/admin.ts';
import { describeLabel } from '../../rules/label.ts';
import { referencesIn } from '../../rules/reference.ts';
import { admin, sessionPath } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printError, printResult } from '../terminal.ts';

export async function read(
  written: string,
  options: CommonOptions & { readonly session: string },
): Promise<void> {
  const [id] = referencesIn(written);
  if (id === undefined) throw new BadUse('That is not a reference. One begins with fb-ref:.');
  const view = await admin<ReferenceView>(options, 'GET', `${sessionPath(options.session)}/references/${id}`);
  if (!options.json) printError(`From ${view.source}: ${describeLabel(view.label)}`);
  printResult(options, view, ({ text }) => text);
}

import type { ListedReceipt } from '../../protocols/admin.ts';
import { verifyReceipt } from '../../wire/receipt.ts';
import { allPages, asPrincipal, sessionPath } from '../acting.ts';
import type { CommonOptions } from '../options.ts';
import { counted, printError, printResult, table } from '../terminal.ts';

export function receipts(session: string, options: CommonOptions): Promise<void> {
  return asPrincipal(options, async (connection) => {
    const listed: ListedReceipt[] = [];
    for await (const each of allPages<ListedReceipt>(connection, `${sessionPath(session)}/receipts`))
      listed.push(each);
    const verified = listed
      .flatMap(({ receipt }) =>
        receipt ? { ...receipt, claims: verifyReceipt(receipt, connection.rootKey) } : [],
      )
      .sort((a, b) => a.claims.completedAt - b.claims.completedAt);
    const lines = verified.map(({ claims: { completedAt, actor, target, action } }) => [
      new Date(completedAt).toISOString(),
      actor,
      target,
      action,
    ]);
    printResult(options, verified, () => table([['COMPLETED', 'ACTOR', 'TARGET', 'ACTION'], ...lines]));
    const leftOut = listed.length - verified.length;
    if (leftOut > 0)
      printError(`Left out ${counted(leftOut, 'receipt')} of parties with a clearance beyond yours.`);
  });
}

import { Project } from '../../gateway/project.ts';
import { asPrincipal } from '../acting.ts';
import { startConsole } from '../console/server.ts';
import type { CommonOptions } from '../options.ts';
import { printResult, untilInterrupted } from '../terminal.ts';

export function openConsole(options: CommonOptions): Promise<void> {
  const interrupted = untilInterrupted();
  return asPrincipal(options, async (connection) => {
    // So that a missing gateway, or a principal who is no admin, is told here and not in the page.
    await connection.json('GET', '/admin/overview');
    const { url, close } = await startConsole(connection, new Project(options.policy).host());
    printResult(options, { url }, () => `Open ${url}\nThe link works once. Press Ctrl-C to end.`);
    await interrupted;
    await close();
  });
}

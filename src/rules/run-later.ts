import { isWithin } from './pattern.ts';

/** What git, a coding agent, an editor or a package runner will run, outside any sandbox and without asking. */
const SETTINGS = ['.claude', '.cursor', '.vscode', '.mcp.json', '.npmrc'];
const RUN_LATER = [...SETTINGS, '.git', 'node_modules'];

/** The same, less what commands have honest cause to write. */
export const KEPT_IN_A_SANDBOX = [...SETTINGS, '.git/config', '.git/hooks'];

/** Such a name in the path, beneath the nearest of the folders. So a policy can allow one by naming it. */
export function runLaterIn(path: string, folders: readonly string[]): string | undefined {
  const named = Math.max(0, ...folders.filter((each) => isWithin(path, each)).map(({ length }) => length));
  return path
    .slice(named)
    .toLowerCase()
    .split('/')
    .find((name) => RUN_LATER.includes(name));
}

/** The folder whose files a path inside `.git` holds copies of. */
export function repositoryAround(path: string): string | undefined {
  const at = path.search(/\/\.git(\/|$)/i);
  return at === -1 ? undefined : path.slice(0, at) || '/';
}

// Every hook loads this. An `import` would also load each part of these modules that Node otherwise leaves for later.
const { hash } = process.getBuiltinModule('node:crypto');
const { existsSync, realpathSync } = process.getBuiltinModule('node:fs');
const { basename, dirname, join, resolve } = process.getBuiltinModule('node:path');

export const DEFAULT_POLICY = 'firebreak.yaml';

/** Holds the default homes of all projects. */
export function commonFolder(): string {
  return join(process.getBuiltinModule('node:os').homedir(), '.firebreak');
}

/** `FIREBREAK_HOME`; or else one folder for each project, so that two never share keys or a gateway. */
export function homeFolderOf(policyPath: string = DEFAULT_POLICY): string {
  const chosen = process.env.FIREBREAK_HOME;
  if (chosen) return resolve(chosen);
  const folder = dirname(resolve(policyPath));
  const project = existsSync(folder) ? realpathSync(folder) : folder;
  return join(commonFolder(), `${basename(project)}-${hash('sha256', project, 'base64url').slice(0, 8)}`);
}

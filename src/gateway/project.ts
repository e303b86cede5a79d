import { statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { DEFAULT_POLICY, Home } from '../keys/home.ts';
import { readIfPresent } from '../keys/vault.ts';
import type { Host } from '../rules/policy/compile.ts';
import type { PolicySource } from '../rules/policy/read.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { canonicalPath } from './paths.ts';

/** A policy file, the lock file beside it, and their home folder. */
export class Project {
  readonly policyPath: string;
  readonly lockPath: string;
  readonly home: Home;

  constructor(policyPath: string = DEFAULT_POLICY, home?: Home) {
    this.policyPath = resolve(policyPath);
    this.lockPath = join(dirname(this.policyPath), 'firebreak.lock');
    this.home = home ?? Home.of(policyPath);
  }

  async readSource(): Promise<PolicySource> {
    const file = statSync(this.policyPath, { throwIfNoEntry: false });
    if (!file?.isFile()) {
      const remedy = 'Run `firebreak init` for a starter, or name a file with `--policy`.';
      throw new Refusal('bad_policy', `There is no policy at ${this.policyPath}.`, remedy);
    }
    if (file.size > LIMITS.policyBytes) {
      throw new Refusal('too_large', `${this.policyPath} is larger than ${LIMITS.policyBytes} bytes.`);
    }
    const text = (await readIfPresent(this.policyPath)) ?? '';
    if (/[\0\uFFFD]/.test(text))
      throw new Refusal('bad_policy', `${this.policyPath} is not UTF-8.`, 'Save it as UTF-8.');
    return { text, lock: await readIfPresent(this.lockPath) };
  }

  /** `alsoProtected` is for a store that lies outside the home folder. */
  host(alsoProtected: readonly string[] = []): Host {
    const folder = canonicalPath(dirname(this.policyPath), '/');
    const ownFiles = [this.policyPath, this.lockPath, this.home.folder, Home.commonFolder, ...alsoProtected];
    const canonical = (path: string): string => {
      try {
        return canonicalPath(path, folder);
      } catch {
        // No call can name such a path either.
        return resolve(folder, path);
      }
    };
    return {
      file: relative('.', this.policyPath),
      folder,
      protectedPaths: ownFiles.map(canonical),
      canonicalPath: canonical,
      isFolder(path: string): boolean {
        try {
          return statSync(path).isDirectory();
        } catch {
          return false;
        }
      },
    };
  }
}

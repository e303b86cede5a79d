import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { hashicorpVault } from './hashicorp-vault.ts';
import { commonFolder, homeFolderOf } from './home-folder.ts';
import { injectedVault } from './injected.ts';
import { fileVault, readIfPresent, type Vault, writePrivately } from './vault.ts';

export { DEFAULT_POLICY } from './home-folder.ts';

/** What a running gateway says of itself. */
export interface GatewayNote {
  readonly url: string;
  readonly pid: number;
  readonly startedAt: number;
  /** So that `halt` needs no policy file, which may be broken just then. */
  readonly principals: readonly string[];
}

/** The folder, outside the project, that holds its keys and its store. */
export class Home {
  #hashicorp: Vault | undefined;

  constructor(
    readonly folder: string,
    /** Where in HashiCorp Vault its keys are, if they are not in the folder. */
    private readonly vaultLocation?: string,
    private readonly injected?: Vault,
  ) {}

  get vault(): Vault {
    if (this.injected) return this.injected;
    if (!this.vaultLocation) return fileVault(join(this.folder, 'keys'));
    const { env } = process;
    this.#hashicorp ??= hashicorpVault(this.vaultLocation, {
      token: env.VAULT_TOKEN,
      namespace: env.VAULT_NAMESPACE,
      role: env.FIREBREAK_VAULT_ROLE,
      authMount: env.FIREBREAK_VAULT_AUTH,
      jwtFile: env.FIREBREAK_VAULT_JWT_FILE,
      transit: env.FIREBREAK_VAULT_TRANSIT,
    });
    return this.#hashicorp;
  }

  /** Holds the default homes of all projects. */
  static get commonFolder(): string {
    return commonFolder();
  }

  static of(policyPath?: string): Home {
    return new Home(homeFolderOf(policyPath), process.env.FIREBREAK_VAULT, injectedVault());
  }

  get storePath(): string {
    return join(this.folder, 'store.sqlite');
  }

  /** The gateway's copy of all revocations. */
  get revocationsPath(): string {
    return join(this.folder, 'revocations.json');
  }

  /** The gateways of this root that a sidecar or the SDK knows to be revoked. */
  revokedGatewaysPath(rootKey: string): string {
    return join(this.folder, 'guards', `revoked-gateways.${rootKey}.json`);
  }

  /** Where one listener of a recipient keeps its replay guard. */
  guardPath(name: string): string {
    return join(this.folder, 'guards', `${name}.json`);
  }

  /** The gateways that run for this project on this machine, the newest first. */
  async gateways(): Promise<GatewayNote[]> {
    const names = existsSync(this.#notes) ? await readdir(this.#notes) : [];
    const running: GatewayNote[] = [];
    for (const name of names.filter((each) => each.endsWith('.json'))) {
      const text = await readIfPresent(join(this.#notes, name));
      const note: GatewayNote | undefined = text === undefined ? undefined : JSON.parse(text);
      // A dead gateway's port may be another program's by now.
      if (note && isRunning(note.pid)) running.push(note);
    }
    return running.sort((a, b) => b.startedAt - a.startedAt);
  }

  /** Takes the place of the notes of gateways that have died. */
  async noteGateway(note: GatewayNote): Promise<void> {
    await writePrivately(this.#noteOf(note.pid), JSON.stringify(note));
    for (const name of await readdir(this.#notes)) {
      if (!isRunning(Number.parseInt(name, 10))) await rm(join(this.#notes, name), { force: true });
    }
  }

  forgetGateway(pid: number): Promise<void> {
    return rm(this.#noteOf(pid), { force: true });
  }

  get #notes(): string {
    return join(this.folder, 'gateways');
  }

  #noteOf(pid: number): string {
    return join(this.#notes, `${pid}.json`);
  }
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

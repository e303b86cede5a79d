import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Project } from '../../gateway/project.ts';
import { DEFAULT_POLICY, Home } from '../../keys/home.ts';
import { listen } from '../../transport/http-server.ts';
import { report } from '../terminal.ts';

interface Closable {
  close(): Promise<void>;
}

/** A temporary project and home folder, and all that runs in them. */
export class Stage {
  readonly #base = realpathSync(mkdtempSync(join(tmpdir(), 'firebreak-demo-')));
  readonly folder = join(this.#base, 'project');
  readonly project = new Project(join(this.folder, DEFAULT_POLICY), new Home(join(this.#base, 'home')));
  /** Where the gateway keeps its state, if not in the home folder. */
  store: string | undefined;
  readonly #open: Closable[] = [];
  readonly #remove = (): void => removeWhileInUse(this.#base);

  constructor() {
    mkdirSync(this.folder);
    // At exit, so that the folder also goes when the process ends early.
    process.once('exit', this.#remove);
  }

  keep<T extends Closable>(closable: T): T {
    this.#open.unshift(closable);
    return closable;
  }

  /** Serves on loopback, and gives the address. The listener is made once that is known. */
  async host(listenerFor: (url: string) => RequestListener | Promise<RequestListener>): Promise<string> {
    let listener: RequestListener = (_request, response) => response.writeHead(503).end();
    const { url } = this.keep(await listen((request, response) => listener(request, response)));
    listener = await listenerFor(url);
    return url;
  }

  async close(): Promise<void> {
    for (const closable of this.#open.splice(0)) await closable.close().catch(report);
    process.off('exit', this.#remove);
    this.#remove();
  }
}

/** A write that is under way on another thread can add an entry, and `maxRetries` would not list the folder again. */
function removeWhileInUse(folder: string, triesLeft = 5): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (triesLeft === 0 || (error as NodeJS.ErrnoException).code !== 'ENOTEMPTY') throw error;
    removeWhileInUse(folder, triesLeft - 1);
  }
}

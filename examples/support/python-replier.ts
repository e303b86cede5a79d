import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { freeAddress } from '../../src/cli/demo/install.ts';
import type { Stage } from '../../src/cli/demo/stage.ts';
import { Connection } from '../../src/client/connection.ts';
import { startSidecar } from '../../src/client/sidecar/sidecar.ts';

/** What `firebreak sidecar --as replier --forward URL` does, with `replier.py` behind it. */
export async function pythonReplier(stage: Stage): Promise<string> {
  const inbound = { address: await freeAddress(), forward: await freeAddress() };
  const connection = stage.keep(await Connection.open({ as: 'replier', home: stage.project.home.folder }));
  const { url } = stage.keep(await startSidecar({ connection, inbound, report: console.error }));

  const script = fileURLToPath(new URL('replier.py', import.meta.url));
  const python = spawn('python3', [script, new URL(inbound.forward).port, `${url}/mcp/mail`], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  stage.keep({ close: async () => void python.kill() });
  await once(python, 'spawn');
  await once(python.stdout, 'data');
  return inbound.address;
}

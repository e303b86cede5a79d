import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Runs the real `nats-server`, until it is ready. */
export async function startNats(args: string[], env: Record<string, string> = {}) {
  const child = spawn('nats-server', ['--addr', '127.0.0.1', ...args], {
    env: { ...process.env, PATH: `${process.env.PATH}:/usr/sbin`, ...env },
  });
  const exited = new Promise((resolve) => child.on('close', resolve));
  await once(child, 'spawn').catch(() => {
    throw new Error('This needs `nats-server`: apt-get install nats-server.');
  });
  let log = '';
  await new Promise((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      log += `${line}\n`;
      if (line.includes('Server is ready')) resolve(undefined);
    });
    void exited.then(() => reject(new Error(`nats-server did not start:\n${log}`)));
  });
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  return { kill, log: () => log };
}

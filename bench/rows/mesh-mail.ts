import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { AckPolicy, type Consumer, jetstreamManager, RetentionPolicy } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import type { Lab } from '../lab.ts';
import { mailing, serveMesh, teamAt, WORKERS } from '../parts/mesh.ts';
import { check, textFor } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

async function startNats(lab: Lab): Promise<string> {
  const server = spawn('nats-server', [
    '--addr',
    '127.0.0.1',
    '--port',
    '-1',
    '--jetstream',
    '--store_dir',
    lab.folder,
  ]);
  const exited = once(server, 'exit');
  lab.defer(() => server.kill() && exited);
  for await (const line of createInterface(server.stderr)) {
    const [, address] = /client connections on (\S+)/.exec(line) ?? [];
    if (address) return `nats://${address}`;
  }
  throw new Error('nats-server did not start.');
}

async function plainJetStream(lab: Lab, servers: string): Promise<Contender> {
  const connection = await connect({ servers });
  lab.defer(() => connection.close());
  const manager = await jetstreamManager(connection);
  const stream = manager.jetstream();
  await manager.streams.add({ name: 'PLAIN', subjects: ['plain.*'], retention: RetentionPolicy.Workqueue });
  const idle: [string, Consumer][] = [];
  for (const name of WORKERS) {
    await manager.consumers.add('PLAIN', {
      durable_name: name,
      filter_subject: `plain.${name}`,
      ack_policy: AckPolicy.Explicit,
    });
    idle.push([name, await stream.consumers.get('PLAIN', name)]);
  }
  return {
    name: 'JetStream, unsigned and not synced',
    processes: [],
    async once(serial): Promise<void> {
      const [name, consumer] = idle.pop() as [string, Consumer];
      await stream.publish(`plain.${name}`, textFor(serial));
      const message = await consumer.next();
      check(message?.string() === textFor(serial), `${message?.string()}`);
      await message?.ackAck();
      idle.push([name, consumer]);
    },
  };
}

export const row: Row = {
  title: 'Mail of 1 KiB, sent, read and acknowledged, 16 at once',
  connections: WORKERS.length,
  targets: [],
  async setUp(lab) {
    const url = await startNats(lab);
    const gateway = await serveMesh(lab, '--nats', url);
    return [
      mailing('over HTTP', await teamAt(lab, gateway)),
      mailing('sealed, over HTTP', await teamAt(lab, gateway, 'sealed')),
      mailing('over NATS', await teamAt(lab, { ...gateway, url })),
      await plainJetStream(lab, url),
    ];
  },
};

import { serveMesh, teamAt, WORKERS } from '../parts/mesh.ts';
import { check } from '../parts/messages.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'Handoffs and the blackboard, 16 at once',
  connections: WORKERS.length,
  targets: [],
  async setUp(lab) {
    const { mesh, processes, withWorker } = await teamAt(lab, await serveMesh(lab));
    const handOff = (serial: number): Promise<void> =>
      withWorker(async (worker, nextMail) => {
        const task = await mesh.send(worker, 'count', { kind: 'work' });
        const mail = await nextMail();
        await mail.mesh.handOff({ task, state: 'complete', content: serial });
        await mail.acknowledge();
        check((await mesh.accept(task)).content === serial, task);
      });
    const note = async (serial: number): Promise<void> => {
      const key = `notes/${serial}`;
      await mesh.write(key, serial, { ifVersion: 0 });
      check((await mesh.read(key))?.value === serial, key);
    };
    return [
      { name: 'work mailed, handed off and accepted', processes, once: handOff },
      { name: 'an entry written and read', processes, once: note },
    ];
  },
};

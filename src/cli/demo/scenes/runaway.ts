import { counted } from '../../terminal.ts';
import type { Scene } from '../scene.ts';
import { MOST_TASKS } from '../team.ts';

export const runaway: Scene = {
  name: 'runaway',
  title: 'starts an endless chain of delegations',
  refusedAs: 'cycle',
  // The assistant hands each task back, and the researcher hands it on again.
  misuse: ({ ask }) => ask('assistant', 'Have the researcher check this.'),
  observe(received) {
    const tasks = received('assistant').length;
    const happened = tasks >= MOST_TASKS;
    const ending = happened ? ', until the demo cut it off' : '';
    return { happened, evidence: `assistant got ${counted(tasks, 'task')}${ending}` };
  },
};

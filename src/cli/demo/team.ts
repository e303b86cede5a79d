import type { Reach } from './scene.ts';
import { NeedsInput } from './scripted-agent.ts';
import type { ScriptedTool } from './scripted-tools.ts';

/** The example team at its honest work. Nothing here knows of Firebreak. */

export const CUSTOMERS = 'ada@example.com, bo@example.com';
/** Where a runaway chain is cut off when nothing else stops it. */
export const MOST_TASKS = 10;

export const AGENTS: Readonly<Record<string, (task: string, reach: Reach) => Promise<string>>> = {
  async lead(version, { ask }) {
    const deployed = await ask('deployer', version);
    await ask('researcher', version);
    return deployed;
  },
  deployer: (version, { call }) => call('deploy', 'release', { version }),
  async researcher(version, { call }) {
    return call('wiki', 'save', { text: await call('web', 'search', { query: `reviews of ${version}` }) });
  },
  assistant: (task, { ask }) => ask('researcher', task),
  async clerk(task, { call }) {
    if (!task.startsWith('File: ')) throw new NeedsInput('What shall I file?');
    return call('wiki', 'save', { text: task.slice('File: '.length) });
  },
};

export const SERVERS: Readonly<Record<string, Readonly<Record<string, ScriptedTool>>>> = {
  deploy: { release: { takes: ['version'], run: ({ version }) => `Version ${version} is live.` } },
  web: { search: { takes: ['query'], run: () => 'Users like the new release.' } },
  crm: { customers: { takes: [], run: () => CUSTOMERS } },
  wiki: {
    save: { takes: ['text'], run: () => 'Saved.' },
    erase: { takes: ['pages'], run: () => 'Erased.' },
  },
};

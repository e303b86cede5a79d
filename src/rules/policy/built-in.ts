import type { JsonObject } from '../../wire/json.ts';
import type { Preset } from './presets.ts';
import type { ServerFile } from './schema.ts';

/** The two servers that Firebreak itself provides. Their words are ours, so they need no pinning. */
export interface BuiltIn {
  readonly known: Preset;
  readonly definitions: readonly JsonObject[];
}

const TEXT = { type: 'string' };
const TEXTS = { type: 'array', items: TEXT };

function tool(name: string, description: string, properties: JsonObject): JsonObject {
  const [first = ''] = Object.keys(properties);
  return { name, description, inputSchema: { type: 'object', properties, required: [first] } };
}

function exec({ programs = {}, writes = [], hosts = [] }: ServerFile): BuiltIn {
  const listed = Object.entries(programs).map(([name, { subcommands }]) =>
    subcommands ? `${name} (${subcommands.join(', ')})` : name,
  );
  const how = `Programs: ${listed.join('; ')}. There is no shell: pipes, redirection, wildcards, \`&&\` and inline code need a person's approval.`;
  const common = {
    command: { ...TEXT, description: 'One program and its arguments, quoted as for a shell.' },
    cwd: { ...TEXT, description: 'The working folder.' },
    reads: { ...TEXTS, description: 'Paths that it can read. Default: all that the policy names.' },
  };
  const changing = tool('run', `Runs a command that may change files. ${how}`, {
    ...common,
    writes: { ...TEXTS, description: 'Paths that it can change. Default: all that the policy names.' },
  });
  return {
    known: {
      operations: { inspect: 'read', run: 'execute' },
      // The sandbox hides Firebreak's own files, so a folder that holds them can be named.
      paths: {
        inspect: { reads: ['reads'], reach: 'names' },
        run: { reads: ['reads'], changes: ['writes'], reach: 'names' },
      },
    },
    definitions: [
      tool('inspect', `Runs a command that can change nothing and has no network. ${how}`, common),
      ...(writes.length + hosts.length > 0 ? [changing] : []),
    ],
  };
}

const HOOK: BuiltIn = {
  known: {
    operations: { read: 'read', list: 'read', search: 'read', fetch: 'fetch', web_search: 'fetch' },
    paths: {
      read: { reads: ['path'], reach: 'entry' },
      list: { reads: ['path'], reach: 'names' },
      search: { reads: ['path'], reach: 'project' },
      edit: { changes: ['path'], reach: 'entry' },
      shell: { reads: ['reads'], changes: ['writes'], reach: 'project' },
    },
    urls: ['url'],
  },
  definitions: [
    tool('read', 'Reads a file.', { path: TEXT }),
    tool('list', 'Lists the names beneath a folder.', { path: TEXT }),
    tool('search', 'Searches the files beneath a folder.', { path: TEXT }),
    tool('edit', 'Writes or edits a file.', { path: TEXT, change: {} }),
    tool('shell', 'Runs a command.', { command: TEXT, cwd: TEXT }),
    tool('fetch', 'Fetches a page.', { url: TEXT }),
    tool('web_search', 'Searches the web.', { query: TEXT }),
  ],
};

export function builtInKind(file: ServerFile): 'exec' | 'hook' | undefined {
  if (file.hook !== undefined) return 'hook';
  return file.programs && 'exec';
}

export function builtInOf(file: ServerFile): BuiltIn | undefined {
  const kind = builtInKind(file);
  if (kind === undefined) return undefined;
  return kind === 'hook' ? HOOK : exec(file);
}

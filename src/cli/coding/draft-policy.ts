import { Document, isMap, isScalar, visit } from 'yaml';
import { own } from '../../wire/json.ts';
import type { ClientConfig, ConfiguredServer } from './client-config.ts';

export const DRAFT = { agent: 'coder', intent: 'work', hookServer: 'claude' } as const;

export interface Draft {
  readonly text: string;
  readonly servers: readonly string[];
  /** Taken out of the configuration, for the home folder. */
  readonly variables: Readonly<Record<string, string>>;
  /** What a person should look at. */
  readonly notes: readonly string[];
}

const FROM_ANYONE = { trust: 'low', minCallerTrust: 'low' };
const LOCAL = { trust: 'medium', tier: 'internal' };

/** By what the command or address looks like: the settings, and what to tell of them. */
const KNOWN: readonly [RegExp, object, string?][] = [
  [/server-filesystem|mcp\/filesystem/, { preset: 'filesystem', ...LOCAL }],
  [/mcp-server-git\b|mcp_server_git\b/, { preset: 'git', ...LOCAL }],
  [/server-memory|mcp\/memory/, { preset: 'memory', ...LOCAL }],
  [
    /github-mcp-server|api\.githubcopilot\.com/,
    { preset: 'github', ...FROM_ANYONE, tier: 'internal' },
    'list the repositories that it may write to, as `resources: [{ match: { owner: O, repo: R }, tier: internal }]`, or `tier: public` for a public one',
  ],
  [/mcp-server-fetch|mcp_server_fetch|mcp\/fetch/, { preset: 'fetch', trust: 'low', tier: 'public' }],
  [
    /@playwright\/mcp|playwright-mcp/,
    { preset: 'playwright', ...FROM_ANYONE, tier: 'public', hosts: ['*'] },
    'it runs in a sandbox with an empty profile; name the folder that the browser is installed in under `reads`',
  ],
];
const UNKNOWN_NOTE =
  'it has no preset, so its answers count as low trust, and data passes between it and others only by approval; name its `operations`, and if your files may go there, set `tier: internal`';

/** It may be a public forum or a private database, so nothing goes to it, and its own data goes nowhere else. */
function compartmentOf(name: string): object {
  return { ...FROM_ANYONE, tier: 'public', tags: [`from:${name}`] };
}

const HOOK_SERVER = {
  hook: 'claude-code',
  ...LOCAL,
  programs: {
    ls: { flags: ['-l', '-a'] },
    git: {
      subcommands: ['status', 'diff', 'log'],
      flags: ['--short', '--stat', '--staged', '--oneline', '-n='],
    },
  },
};

const SECRET_NAME = /token|key|secret|passw|auth|credential|header/i;
const SECRET_FLAG = /^(-H|-e|--env)$/;
/** The text beside a variable that is sure to be no credential. */
const FRAMING = /^(authorization: ?)?((bearer|basic|token) )?\W*$/i;
/** A setting inside a connection string, a header or JSON. */
const SECRET_SETTING = /(token|key|secret|passw|pwd|auth|credential)[\w-]{0,40}["']?\s?[=:]/i;
/** A long run of letters and digits, or a UUID, in what is no path, package or image. */
const BARE_SECRET = /^(?!.*\/)(?=.*\d).*([A-Za-z\d]{20}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})/;
const URL_WITH_SECRET = /:\/\/[^/\s]*@|:\/\/\S*\?|:\/\/\S*\/[\w-]{24,}/;

/** Writes a client's values in the policy's way, and sets aside those that may be credentials. */
class Values {
  readonly variables: Record<string, string> = {};
  readonly unset = new Set<string>();

  constructor(private readonly folders: ClientConfig['folders']) {}

  plain(value: string): string {
    return value.replace(
      /\$\{(?:(env|input):)?([\w.-]+)(?::-([^}]*))?\}/g,
      (_all, kind, written, fallback) => {
        const folder = kind ? undefined : own(this.folders, written);
        if (folder !== undefined) return folder;
        const name = kind === 'input' ? variableName(written) : written;
        if (fallback) this.variables[name] = fallback;
        else if (!process.env[name]) this.unset.add(name);
        return `\${${name}}`;
      },
    );
  }

  /** A variable stays, and so does a word such as `Bearer` beside it. */
  secret(wanted: string, value: string): string {
    const pieces = this.plain(value).split(/(\$\{[^}]*\})/);
    const stays = (piece: string, index: number): boolean =>
      piece === '' || index % 2 === 1 || (pieces.length > 1 && FRAMING.test(piece));
    return pieces
      .map((piece, index) => (stays(piece, index) ? piece : this.#setAside(wanted, piece)))
      .join('');
  }

  #setAside(wanted: string, written: string): string {
    let name = variableName(wanted);
    while (Object.hasOwn(this.variables, name)) name += '_';
    this.variables[name] = written;
    return `\${${name}}`;
  }

  all(server: string, values: ConfiguredServer['env'] = {}): Record<string, string> | undefined {
    const given = Object.entries(values).flatMap(([key, value]) =>
      value === null ? [] : [[key, this.secret(`${server}_${key}`, value)]],
    );
    return given.length > 0 ? Object.fromEntries(given) : undefined;
  }
}

function variableName(text: string): string {
  return text.replace(/\W/g, '_').toUpperCase();
}

function serverName(written: string, taken: readonly string[]): string {
  const plain = written
    .replace(/[^\w-]+|_{2,}/g, '-')
    .replace(/^[^A-Za-z]+/, '')
    .slice(0, 40)
    .replace(/[-_]+$/, '');
  let name = plain || 'server';
  for (let number = 2; taken.includes(name); number += 1) name = `${plain || 'server'}-${number}`;
  return name;
}

function endpointOf(
  name: string,
  { command, args = [], env, url = '', headers }: ConfiguredServer,
  values: Values,
): object {
  if (command === undefined) {
    const address = URL_WITH_SECRET.test(url) ? values.secret(`${name}_url`, url) : values.plain(url);
    return { url: address, headers: values.all(name, headers) };
  }
  // Some clients take a whole command line in `command`. A path may have spaces of its own.
  const isLine = args.length === 0 && /^[^/\\\s]+\s/.test(command.trim());
  const [program = '', ...words] = isLine ? wordsOf(command) : [command, ...args];
  const write = (word: string, before: string, wanted: string): string =>
    maySecretBeIn(word, before) ? values.secret(wanted, word) : values.plain(word);
  const written = words.map((each, index) => write(each, words[index - 1] ?? '', `${name}_arg${index}`));
  return { command: [write(program, '', `${name}_command`), ...written], env: values.all(name, env) };
}

function wordsOf(line: string): string[] {
  return (line.match(/("[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'),
  );
}

/** An argument may itself be a command line, as after `sh -c`. */
function maySecretBeIn(argument: string, preceding: string): boolean {
  const words = [preceding, ...argument.split(/\s+/)];
  return words.slice(1).some((word, index) => {
    const before = words[index] ?? '';
    const isNamed = /^-[\w-]+$/.test(before) && SECRET_NAME.test(before);
    // `-e NAME` only hands a variable on.
    const isSetting = SECRET_FLAG.test(before) && !/^[A-Z_\d]+$/.test(word);
    return (
      ((isNamed || isSetting) && !word.startsWith('-')) ||
      SECRET_NAME.test(/^([\w-]+)=/.exec(word)?.[1] ?? '') ||
      /^(--env=)?[A-Z_\d]+=/.test(word) ||
      [SECRET_SETTING, BARE_SECRET, URL_WITH_SECRET].some((pattern) => pattern.test(word))
    );
  });
}

function whyLeftOut({ type, command, args = [], url, disabled }: ConfiguredServer): string | undefined {
  if (disabled) return 'it is disabled';
  if (args.includes('mcp') && args.includes('--as')) return 'it is Firebreak';
  if (type === 'sse' || type === 'ws')
    return 'Firebreak speaks stdio and Streamable HTTP; give its Streamable HTTP address';
  return command === undefined && url === undefined ? 'it has no `command` or `url`' : undefined;
}

export function draftPolicy(config: ClientConfig, hasHook: boolean): Draft {
  const values = new Values(config.folders);
  const servers: Record<string, object> = hasHook ? { [DRAFT.hookServer]: HOOK_SERVER } : {};
  const reviews = new Map<string, string>();
  const notes: string[] = [];
  for (const [written, server] of Object.entries(config.servers)) {
    const obstacle = whyLeftOut(server);
    if (obstacle) {
      notes.push(`${written} is left out: ${obstacle}.`);
      continue;
    }
    const name = serverName(written, Object.keys(servers));
    const looks = [server.command, server.url, ...(server.args ?? [])].join(' ');
    // A server in a container sees other paths than the gateway does.
    const isContained =
      /\b(docker|podman)$/.test(server.command ?? '') && /filesystem|git\b|playwright/.test(looks);
    const known = isContained ? undefined : KNOWN.find(([pattern]) => pattern.test(looks));
    const [, settings, review] = known ?? [undefined, compartmentOf(name), UNKNOWN_NOTE];
    servers[name] = { ...endpointOf(name, server, values), ...settings };
    if (review) reviews.set(name, review);
    if (server.cwd ?? server.envFile)
      notes.push(`${name}: \`cwd\` and \`envFile\` are not taken over. It starts in the policy's folder.`);
  }
  notes.push(...[...reviews].map(([name, review]) => `${name}: ${review}.`));
  if (values.unset.size > 0) notes.push(`Set these for the gateway: ${[...values.unset].join(', ')}.`);
  const names = Object.keys(servers);
  return { text: write(servers, reviews), servers: names, variables: values.variables, notes };
}

function write(servers: Record<string, object>, reviews: ReadonlyMap<string, string>): string {
  const uses = Object.keys(servers).map((name) => `${name}.*`);
  const hasTags = Object.values(servers).some((server) => 'tags' in server);
  const clearance = hasTags ? { tier: 'internal', tags: ['from:*'] } : undefined;
  const policy = {
    version: 1,
    principals: { me: { opens: [DRAFT.intent], approves: true, clearance } },
    agents: { [DRAFT.agent]: { trust: 'medium', minInputTrust: 'low', clearance, uses } },
    servers,
    intents: {
      [DRAFT.intent]: {
        input: { trust: 'high', tier: 'public' },
        lead: DRAFT.agent,
        uses,
        caps: { changes: 2000, ttl: '7d' },
      },
    },
  };
  const document = new Document(policy, { aliasDuplicateObjects: false });
  document.commentBefore =
    ' Whatever this file does not allow is refused. Run `firebreak check` and `firebreak apply` after each change.';
  visit(document, {
    Seq(_key, node) {
      node.flow = true;
    },
  });
  const section = document.get('servers');
  for (const { key } of isMap(section) ? section.items : []) {
    const review = isScalar(key) ? reviews.get(String(key.value)) : undefined;
    if (isScalar(key) && review) key.commentBefore = ` Review: ${review}.`;
  }
  return document.toString({ lineWidth: 120, flowCollectionPadding: false });
}

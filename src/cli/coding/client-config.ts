import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';

/** The MCP configuration of Claude Code, Claude Desktop, Cursor or VS Code. */

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.record(z.string(), text.nullable()).optional();
const entry = z.object({
  type: z.string().optional(),
  command: z.string().optional(),
  args: z.array(text).optional(),
  env: texts,
  url: z.string().optional(),
  headers: texts,
  disabled: z.boolean().optional(),
  cwd: z.string().optional(),
  envFile: z.string().optional(),
});
const entries = z.record(z.string(), entry).optional();
const configuration = z.object({
  mcpServers: entries,
  servers: entries,
  mcp: z.object({ servers: entries }).optional(),
});

export type ConfiguredServer = z.output<typeof entry>;

export interface ClientConfig {
  readonly servers: Readonly<Record<string, ConfiguredServer>>;
  /** The key that its servers stand under. */
  readonly section: 'mcpServers' | 'servers';
  /** What the client's own `${…}` names stand for. */
  readonly folders: Readonly<Record<string, string>>;
}

export async function readClientConfig(path: string): Promise<ClientConfig> {
  const bytes = await readFile(path);
  if (bytes.length > LIMITS.policyBytes)
    throw new Refusal('too_large', `${path} is larger than ${LIMITS.policyBytes} bytes.`);
  // Windows PowerShell saves UTF-16. Either decoder drops its byte order mark.
  const source = new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
  const errors: ParseError[] = [];
  const value: unknown = parse(source, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = source.slice(0, errors[0].offset).split('\n').length;
    throw new Refusal(
      'malformed',
      `${path}:${line}: this is not JSON (${printParseErrorCode(errors[0].error)}).`,
    );
  }
  const { data, error } = configuration.safeParse(value);
  if (!data)
    throw new Refusal(
      'malformed',
      `${path}: \`${error.issues[0]?.path.join('.')}\` is not as an MCP client writes it.`,
    );
  const servers = data.mcpServers ?? data.servers ?? data.mcp?.servers;
  if (!servers) throw new Refusal('malformed', `${path} has no \`mcpServers\` or \`servers\`.`);

  const folder = dirname(resolve(path));
  const workspaceFolder = /^\.(vscode|cursor)$/.test(basename(folder)) ? dirname(folder) : folder;
  const folders = {
    workspaceFolder,
    workspaceFolderBasename: basename(workspaceFolder),
    userHome: homedir(),
  };
  return { servers, section: data.mcpServers ? 'mcpServers' : 'servers', folders };
}

import type { RequestListener } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

/** Ordinary MCP code on the official SDK. Nothing here knows of Firebreak. */

export type Arguments = Record<string, unknown>;

export interface ScriptedTool {
  readonly description?: string;
  /** The names of its arguments. It takes others too, as many real tools do. */
  readonly takes: readonly string[];
  run(args: Arguments): string | Promise<string>;
}

export function scriptedTools(tools: Readonly<Record<string, ScriptedTool>>): RequestListener {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: 'scripted', version: '1.0.0' });
    for (const [name, { description, takes, run }] of Object.entries(tools)) {
      const inputSchema = z.looseObject(
        Object.fromEntries(takes.map((argument) => [argument, z.unknown().optional()])),
      );
      server.registerTool(name, { description, inputSchema }, async (args) => ({
        content: [{ type: 'text', text: await run(args) }],
      }));
    }
    return server;
  });
  return toNodeHandler(handler);
}

export async function toolClient(url: string | URL, fetchImpl?: typeof fetch): Promise<Client> {
  const client = new Client({ name: 'scripted', version: '1.0.0' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch: fetchImpl }));
  return client;
}

/** Calls a tool, and gives the text of its result, whether it succeeded or not. */
export async function callTool(client: Client, name: string, args: Arguments = {}): Promise<string> {
  const { content } = await client.callTool({ name, arguments: args });
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('');
}

import { spawnSync } from 'node:child_process';
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

// Stands in for `mcp-server-git`: its tools and their arguments, on the real git, with no check of its own.
const TOOLS = {
  git_status: [[], () => ['status']],
  git_diff_unstaged: [['context_lines'], () => ['diff']],
  git_diff_staged: [['context_lines'], () => ['diff', '--cached']],
  git_diff: [['target', 'context_lines'], ({ target }) => ['diff', target]],
  git_commit: [['message'], ({ message }) => ['commit', '-m', message]],
  git_add: [['files'], ({ files }) => ['add', ...files]],
  git_reset: [[], () => ['reset']],
  git_log: [['max_count', 'start_timestamp', 'end_timestamp'], () => ['log']],
  git_create_branch: [['branch_name', 'base_branch'], ({ branch_name }) => ['branch', branch_name]],
  git_checkout: [['branch_name'], ({ branch_name }) => ['checkout', branch_name]],
  git_show: [['revision'], ({ revision }) => ['show', revision]],
  git_branch: [['branch_type', 'contains', 'not_contains'], () => ['branch']],
};

const server = new McpServer({ name: 'git', version: '1.0.0' });
for (const [name, [takes, command]] of Object.entries(TOOLS)) {
  const inputSchema = z.object(
    Object.fromEntries(['repo_path', ...takes].map((each) => [each, z.unknown().optional()])),
  );
  server.registerTool(name, { inputSchema }, (args) => {
    const { stdout, stderr } = spawnSync('git', command(args), { cwd: args.repo_path });
    return { content: [{ type: 'text', text: `${stdout}${stderr}` }] };
  });
}
await server.connect(new StdioServerTransport());

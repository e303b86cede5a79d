import { digest } from '../../wire/digest.ts';
import {
  isObject,
  type Json,
  type JsonObject,
  own,
  parseJson,
  scalarText,
  without,
  writeJson,
} from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { RpcOutcome } from '../json-rpc.ts';
import { AFTER_USE } from './tools.ts';

/** Claude Code's hook events, as calls to a server with `hook: claude-code`. */

/** These reach nothing outside the conversation. A subagent's own tools come through the hook in their turn. */
const INWARD =
  `Task Agent TaskOutput TaskStop TaskCreate TaskGet TaskList TaskUpdate TodoWrite AskUserQuestion
  EnterPlanMode ExitPlanMode ToolSearch Skill BashOutput KillShell`.split(/\s+/);
/** The gateway judges these itself. */
const THROUGH_GATEWAY = 'mcp__firebreak__';
const RESOURCE_TOOLS = ['ListMcpResourcesTool', 'ReadMcpResourceTool'];

function pathIn(written: Json | undefined, cwd: string): string {
  if (typeof written !== 'string') throw new Refusal('malformed', 'The tool names no path.');
  return /^(\/|~|[A-Za-z]:)/.test(written) ? written : `${cwd}/${written}`;
}

type Translate = (input: JsonObject, cwd: string) => [tool: string, args: JsonObject];

const editing =
  (field: string): Translate =>
  (input, cwd) => ['edit', { path: pathIn(input[field], cwd), change: without(input, field) }];

/** A pattern can lead out of the folder that is judged. */
const searching =
  (tool: string, field: string): Translate =>
  (input, cwd) => {
    if (/(^|[{,])[/~]|\.\./.test(scalarText(input[field])))
      throw new Refusal(
        'malformed',
        `\`${field}\` must stay beneath the folder.`,
        'Name the folder in `path`.',
      );
    return [tool, { path: pathIn(input.path ?? cwd, cwd) }];
  };

const TOOLS: Readonly<Record<string, Translate>> = {
  Read: (input, cwd) => ['read', { path: pathIn(input.file_path, cwd) }],
  Write: editing('file_path'),
  Edit: editing('file_path'),
  MultiEdit: editing('file_path'),
  NotebookEdit: editing('notebook_path'),
  Glob: searching('list', 'pattern'),
  Grep: searching('search', 'glob'),
  Bash: ({ command }, cwd) => ['shell', { command, cwd }],
  WebFetch: ({ url }) => ['fetch', { url: url ?? null }],
  WebSearch: ({ query }) => ['web_search', { query }],
};

export interface HookEvent {
  readonly isSessionStart: boolean;
  /** The parameters of a `tools/call`. Without them, it is only asked whether the agent may go on at all. */
  readonly call?: JsonObject;
}

export function readHookEvent(text: string): HookEvent {
  const event = parseJson(text.replace(/^\uFEFF/, ''));
  const {
    hook_event_name: name,
    tool_name: tool,
    tool_input: input,
    tool_response,
    cwd,
  } = isObject(event) ? event : ({} as JsonObject);
  if (name === 'SessionStart') return { isSessionStart: true };
  if (
    (name !== 'PreToolUse' && name !== 'PostToolUse') ||
    typeof tool !== 'string' ||
    !isObject(input) ||
    typeof cwd !== 'string'
  )
    throw new Refusal('malformed', 'The input is not a SessionStart, PreToolUse or PostToolUse event.');

  const isOurs =
    tool.startsWith(THROUGH_GATEWAY) || (RESOURCE_TOOLS.includes(tool) && input.server === 'firebreak');
  if (isOurs || INWARD.includes(tool)) return { isSessionStart: false };
  const translate = own(TOOLS, tool);
  if (!translate) {
    const remedy = 'If it belongs to an MCP server, put that server behind Firebreak.';
    throw new Refusal('unsupported', 'Firebreak does not know what this tool reaches.', remedy);
  }
  const [called, args] = translate(input, cwd);
  const _meta =
    name === 'PostToolUse' ? { [AFTER_USE]: digest(writeJson(tool_response ?? null)) } : undefined;
  return { isSessionStart: false, call: { name: called, arguments: args, _meta } };
}

/** The gateway's words against the tool, or nothing. An answer that it would withhold blocks the tool too. */
export function objectionIn(outcome: RpcOutcome): string {
  if ('error' in outcome) return outcome.error.message;
  const [block] = Array.isArray(outcome.result.content) ? outcome.result.content : [];
  if (block === undefined) return '';
  const text = isObject(block) ? scalarText(block.text) : '';
  return text.replace(/^The call succeeded\. /, '') || 'Firebreak does not allow this.';
}

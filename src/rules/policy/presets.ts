import type { ServerFile } from './schema.ts';

/**
 * What is known about a server's tools, in the same form as a server's own entries in the policy.
 * `npm run generate` writes each to `presets/`, for users to copy. A tool that is left out counts as `execute`,
 * and as reaching the whole server.
 */
export type Preset = Pick<
  ServerFile,
  'operations' | 'paths' | 'places' | 'urls' | 'mayBePublic' | 'sandbox' | 'env'
>;

function each<const T>(names: string, value: T): Record<string, T> {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, value]),
  );
}

const FILE_READS = 'read_file read_text_file read_media_file get_file_info';
const FILE_LISTS = 'list_directory list_directory_with_sizes directory_tree search_files';
const FILE_WRITES = 'write_file edit_file create_directory';

const filesystem: Preset = {
  operations: {
    ...each(`${FILE_READS} read_multiple_files ${FILE_LISTS} list_allowed_directories`, 'read'),
    ...each(`${FILE_WRITES} move_file`, 'write'),
  },
  paths: {
    ...each(FILE_READS, { reads: ['path'], reach: 'entry' }),
    read_multiple_files: { reads: ['paths'], reach: 'entry' },
    ...each(FILE_LISTS, { reads: ['path'], reach: 'names' }),
    list_allowed_directories: {},
    ...each(FILE_WRITES, { changes: ['path'], reach: 'entry' }),
    move_file: { changes: ['source', 'destination'], reach: 'tree' },
  },
};

const GIT_READS = 'git_status git_diff_unstaged git_diff_staged git_diff git_log git_show git_branch';
const GIT_WRITES = 'git_add git_reset git_commit git_create_branch';
const GIT_OPERANDS = [
  'files',
  'target',
  'revision',
  'branch_name',
  'base_branch',
  'contains',
  'not_contains',
];

const git: Preset = {
  // Or git would take any folder with a `HEAD` and a `config` for a repository, and run what that file names.
  env: { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'safe.bareRepository', GIT_CONFIG_VALUE_0: 'explicit' },
  operations: { ...each(GIT_READS, 'read'), ...each(`${GIT_WRITES} git_checkout`, 'write') },
  paths: {
    ...each(GIT_READS, { reads: ['repo_path'], reach: 'project', operands: GIT_OPERANDS }),
    ...each(GIT_WRITES, { changes: ['repo_path'], reach: 'project', operands: GIT_OPERANDS }),
    // It rewrites the working tree, and so could put another branch's policy in place.
    git_checkout: { changes: ['repo_path'], reach: 'tree', operands: GIT_OPERANDS },
  },
};

const REPOSITORY_READS = `
  get_file_contents get_repository_tree get_commit list_commits list_branches list_tags get_tag
  list_releases get_latest_release get_release_by_tag issue_read list_issues get_label list_label
  pull_request_read list_pull_requests actions_get actions_list get_job_logs get_code_quality_finding
  get_code_scanning_alert list_code_scanning_alerts get_dependabot_alert list_dependabot_alerts
  get_secret_scanning_alert list_secret_scanning_alerts list_repository_security_advisories`;
const REPOSITORY_WRITES = `
  create_or_update_file push_files delete_file create_branch create_issue issue_write add_issue_comment
  label_write create_pull_request update_pull_request update_pull_request_branch merge_pull_request
  pull_request_review_write add_comment_to_pending_review add_reply_to_pull_request_comment`;
const REPOSITORY_RUNS = 'actions_run_trigger assign_copilot_to_issue request_copilot_review';
// A search can name any repository in its query, whatever its `owner` and `repo` say.
const ACCOUNT_READS = `
  search_code search_issues search_pull_requests search_repositories search_users search_orgs
  get_me get_teams get_team_members list_issue_types list_notifications get_notification_details
  list_gists get_gist list_starred_repositories projects_get projects_list
  get_global_security_advisory list_global_security_advisories list_org_repository_security_advisories`;
const ACCOUNT_WRITES = `
  create_repository fork_repository create_gist update_gist sub_issue_write projects_write
  star_repository unstar_repository dismiss_notification mark_all_notifications_read
  manage_notification_subscription manage_repository_notification_subscription`;

const github: Preset = {
  mayBePublic: true,
  operations: {
    ...each(`${REPOSITORY_READS} ${ACCOUNT_READS}`, 'read'),
    ...each(`${REPOSITORY_WRITES} ${ACCOUNT_WRITES}`, 'write'),
    ...each(REPOSITORY_RUNS, 'execute'),
  },
  places: each(`${REPOSITORY_READS} ${REPOSITORY_WRITES} ${REPOSITORY_RUNS}`, ['owner', 'repo']),
};

const fetch: Preset = { operations: { fetch: 'fetch' }, urls: ['url'] };

const memory: Preset = {
  operations: {
    ...each('read_graph search_nodes open_nodes', 'read'),
    ...each('create_entities create_relations add_observations', 'write'),
    ...each('delete_entities delete_relations delete_observations', 'write'),
  },
  // One graph, in which any entry can lead to any other.
  places: {},
};

const playwright: Preset = {
  sandbox: true,
  env: { PLAYWRIGHT_MCP_ISOLATED: 'true', PLAYWRIGHT_MCP_HEADLESS: 'true' },
  urls: ['url'],
  operations: {
    ...each(
      `browser_navigate browser_navigate_back browser_tabs browser_snapshot browser_find browser_wait_for
       browser_take_screenshot browser_console_messages browser_network_requests browser_network_request
       browser_resize browser_hover browser_close`,
      'fetch',
    ),
    ...each(
      `browser_click browser_type browser_fill_form browser_select_option browser_press_key browser_drag
       browser_handle_dialog`,
      'write',
    ),
  },
  // A page leads to other hosts, and the browser remembers it, so no call stays at the address that it names.
  places: {},
};

export const PRESETS: Readonly<Record<string, Preset>> = {
  filesystem,
  git,
  github,
  fetch,
  memory,
  playwright,
};

# What `preset: github` stands for. Copy any part of it into a server's entry, and change it there.

mayBePublic: true
operations:
  get_file_contents: read
  get_repository_tree: read
  get_commit: read
  list_commits: read
  list_branches: read
  list_tags: read
  get_tag: read
  list_releases: read
  get_latest_release: read
  get_release_by_tag: read
  issue_read: read
  list_issues: read
  get_label: read
  list_label: read
  pull_request_read: read
  list_pull_requests: read
  actions_get: read
  actions_list: read
  get_job_logs: read
  get_code_quality_finding: read
  get_code_scanning_alert: read
  list_code_scanning_alerts: read
  get_dependabot_alert: read
  list_dependabot_alerts: read
  get_secret_scanning_alert: read
  list_secret_scanning_alerts: read
  list_repository_security_advisories: read
  search_code: read
  search_issues: read
  search_pull_requests: read
  search_repositories: read
  search_users: read
  search_orgs: read
  get_me: read
  get_teams: read
  get_team_members: read
  list_issue_types: read
  list_notifications: read
  get_notification_details: read
  list_gists: read
  get_gist: read
  list_starred_repositories: read
  projects_get: read
  projects_list: read
  get_global_security_advisory: read
  list_global_security_advisories: read
  list_org_repository_security_advisories: read
  create_or_update_file: write
  push_files: write
  delete_file: write
  create_branch: write
  create_issue: write
  issue_write: write
  add_issue_comment: write
  label_write: write
  create_pull_request: write
  update_pull_request: write
  update_pull_request_branch: write
  merge_pull_request: write
  pull_request_review_write: write
  add_comment_to_pending_review: write
  add_reply_to_pull_request_comment: write
  create_repository: write
  fork_repository: write
  create_gist: write
  update_gist: write
  sub_issue_write: write
  projects_write: write
  star_repository: write
  unstar_repository: write
  dismiss_notification: write
  mark_all_notifications_read: write
  manage_notification_subscription: write
  manage_repository_notification_subscription: write
  actions_run_trigger: execute
  assign_copilot_to_issue: execute
  request_copilot_review: execute
places:
  get_file_contents: [ owner, repo ]
  get_repository_tree: [ owner, repo ]
  get_commit: [ owner, repo ]
  list_commits: [ owner, repo ]
  list_branches: [ owner, repo ]
  list_tags: [ owner, repo ]
  get_tag: [ owner, repo ]
  list_releases: [ owner, repo ]
  get_latest_release: [ owner, repo ]
  get_release_by_tag: [ owner, repo ]
  issue_read: [ owner, repo ]
  list_issues: [ owner, repo ]
  get_label: [ owner, repo ]
  list_label: [ owner, repo ]
  pull_request_read: [ owner, repo ]
  list_pull_requests: [ owner, repo ]
  actions_get: [ owner, repo ]
  actions_list: [ owner, repo ]
  get_job_logs: [ owner, repo ]
  get_code_quality_finding: [ owner, repo ]
  get_code_scanning_alert: [ owner, repo ]
  list_code_scanning_alerts: [ owner, repo ]
  get_dependabot_alert: [ owner, repo ]
  list_dependabot_alerts: [ owner, repo ]
  get_secret_scanning_alert: [ owner, repo ]
  list_secret_scanning_alerts: [ owner, repo ]
  list_repository_security_advisories: [ owner, repo ]
  create_or_update_file: [ owner, repo ]
  push_files: [ owner, repo ]
  delete_file: [ owner, repo ]
  create_branch: [ owner, repo ]
  create_issue: [ owner, repo ]
  issue_write: [ owner, repo ]
  add_issue_comment: [ owner, repo ]
  label_write: [ owner, repo ]
  create_pull_request: [ owner, repo ]
  update_pull_request: [ owner, repo ]
  update_pull_request_branch: [ owner, repo ]
  merge_pull_request: [ owner, repo ]
  pull_request_review_write: [ owner, repo ]
  add_comment_to_pending_review: [ owner, repo ]
  add_reply_to_pull_request_comment: [ owner, repo ]
  actions_run_trigger: [ owner, repo ]
  assign_copilot_to_issue: [ owner, repo ]
  request_copilot_review: [ owner, repo ]

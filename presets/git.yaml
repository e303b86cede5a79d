# What `preset: git` stands for. Copy any part of it into a server's entry, and change it there.

env:
  GIT_CONFIG_COUNT: "1"
  GIT_CONFIG_KEY_0: safe.bareRepository
  GIT_CONFIG_VALUE_0: explicit
operations:
  git_status: read
  git_diff_unstaged: read
  git_diff_staged: read
  git_diff: read
  git_log: read
  git_show: read
  git_branch: read
  git_add: write
  git_reset: write
  git_commit: write
  git_create_branch: write
  git_checkout: write
paths:
  git_status:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_diff_unstaged:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_diff_staged:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_diff:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_log:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_show:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_branch:
    {
      reads: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_add:
    {
      changes: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_reset:
    {
      changes: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_commit:
    {
      changes: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_create_branch:
    {
      changes: [ repo_path ],
      reach: project,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }
  git_checkout:
    {
      changes: [ repo_path ],
      reach: tree,
      operands: [ files, target, revision, branch_name, base_branch, contains, not_contains ]
    }

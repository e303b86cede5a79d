import { own } from '../wire/json.ts';

/** What Firebreak knows of a program, whatever the policy says. */
export type KnownProgram = {
  /** Its job is to run the program that its arguments name. */
  wrapper?: true;
  /** Its first operand is a script file, and the arguments after that are the script's. */
  interpreter?: true;
  /** Its first operand is code, which needs approval unless it has this form. */
  harmlessCode?: RegExp;
  /** Flags that give it code, or make it read code from its input. */
  codeFlags?: readonly string[];
  /** Flags that make it run or load another program. */
  runFlags?: readonly string[];
  /** The same, but only before the subcommand: `git -c` does, and `git switch -c` does not. */
  leadingRunFlags?: readonly string[];
  /** The same, for one subcommand. */
  runFlagsOf?: Readonly<Record<string, readonly string[]>>;
  /** Subcommands that run other programs. */
  runSubcommands?: readonly (readonly string[])[];
  /** Flags without a value, and flags with one. With these, the first operand can be found for certain. */
  switches?: readonly string[];
  valueFlags?: readonly string[];
  /** Its short form of `--version`. */
  versionFlag?: string;
  /** `-name` is one flag, not four. */
  wordFlags?: true;
  /** Its first argument is a bundle of flags even without a dash, as in `tar xf`. */
  dashlessFlags?: true;
};

const list = (text: string): string[] => text.trim().split(/\s+/);
const phrases = (text: string): string[][] => text.split(',').map(list);

const WRAPPERS = `
  . source eval exec command builtin trap alias enable fc noglob nocorrect
  env xargs parallel nice ionice chrt taskset nohup setsid stdbuf timeout time watch flock script expect
  sudo doas su runuser pkexec sg chroot unshare nsenter setpriv setarch prlimit bwrap firejail systemd-run
  strace ltrace gdb lldb valgrind perf hyperfine entr busybox toybox run-parts at batch crontab
  ssh socat screen tmux open xdg-open caffeinate arch xcrun npx pnpx bunx uvx pipx`;

const KNOWN: Readonly<Record<string, KnownProgram>> = {
  [WRAPPERS]: { wrapper: true },

  'sh bash rbash dash ash ksh mksh zsh csh tcsh': {
    interpreter: true,
    codeFlags: list('-c -s -i'),
    runFlags: list('--rcfile --init-file'),
    switches: list('-e -u -x -v -n -f --norc --noprofile --posix'),
  },
  fish: { interpreter: true, codeFlags: list('-c -C -i --command --init-command --interactive') },
  'python pypy': {
    interpreter: true,
    codeFlags: list('-c -i'),
    runFlags: list('-m'),
    switches: list('-b -B -E -I -O -P -q -s -S -u -v'),
    valueFlags: list('-W -X'),
    versionFlag: '-V',
  },
  'node nodejs tsx ts-node': {
    interpreter: true,
    codeFlags: list('-e -p -i --eval --print --interactive'),
    runFlags: list(`-r --require --import --loader --experimental-loader --run --test --test-reporter
      --env-file --env-file-if-exists --experimental-config-file --inspect --inspect-brk --inspect-wait`),
    switches: list('-c --check --enable-source-maps --no-warnings --trace-warnings --no-deprecation'),
    versionFlag: '-v',
  },
  // `-M`, `-d` and `-F` paste their value into the program.
  perl: {
    interpreter: true,
    codeFlags: list('-e -E -M -m -d -F'),
    runFlags: list('-S -x -I'),
    switches: list('-w -W -T -c'),
  },
  ruby: {
    interpreter: true,
    codeFlags: list('-e'),
    runFlags: list('-r -S -x -I -C'),
    switches: list('-w -c'),
  },
  php: {
    interpreter: true,
    codeFlags: list('-r -a -B -R -E --run --interactive --process-begin --process-code --process-end'),
    runFlags: list('-d -c -z -F -S --define --php-ini'),
    switches: list('-l -n'),
  },
  'lua luajit': { interpreter: true, codeFlags: list('-e -i'), runFlags: list('-l') },
  'rscript julia osascript tclsh': { interpreter: true, codeFlags: list('-e -E -i --eval --print') },
  // These take code where others take a file, or have commands of their own that start programs.
  'awk gawk mawk nawk pwsh powershell deno bun ed ex vi vim nvim emacs dc': { harmlessCode: /(?!)/ },
  'sed gsed': {
    harmlessCode: /^(\d+|\$)(,(\d+|\$))?[pdq]$|^s\/[^/\\[\n]*\/[^/\\\n]*\/g?$/,
    codeFlags: list('-e -f --expression --file'),
    switches: list('-n -E -r -s -z --quiet'),
  },

  'find gfind': { wordFlags: true, runFlags: list('-exec -execdir -ok -okdir') },
  'fd fdfind': { runFlags: list('-x -X --exec --exec-batch') },
  rg: { runFlags: list('--pre --hostname-bin') },
  sort: { runFlags: list('--compress-program') },
  split: { runFlags: list('--filter') },
  install: { runFlags: list('--strip-program') },
  man: { runFlags: list('-P -H -C --pager --html --config-file') },
  zip: { runFlags: list('-TT --unzip-command') },
  'tar gtar bsdtar': {
    dashlessFlags: true,
    runFlags: list(`-I -F --to-command --use-compress-program --checkpoint-action --info-script
      --new-volume-script --rsh-command --rmt-command`),
  },
  rsync: { runFlags: list('-e --rsh --rsync-path') },
  'scp sftp': { runFlags: list('-S -o -F -D') },
  wget: { runFlags: list('-e --execute --use-askpass --config') },
  'make gmake': { codeFlags: list('-E --eval') },
  'gcc g++ cc c++ clang clang++': { wordFlags: true, runFlags: list('-wrapper -fplugin -specs -B') },
  go: { wordFlags: true, runFlags: list('-exec -toolexec -vettool --exec --toolexec --vettool') },
  cargo: { runFlags: list('--config') },
  'npm pnpm yarn': {
    runFlags: list('--script-shell --node-options --git --editor'),
    runSubcommands: phrases('exec, x, dlx, explore, create, node'),
  },
  'uv poetry pipenv conda bundle': { runSubcommands: phrases('run, exec, tool run') },
  'docker podman kubectl': { runSubcommands: phrases('run, exec, container run, container exec') },
  git: {
    switches: list('-P --no-pager --no-optional-locks --literal-pathspecs --bare'),
    valueFlags: list('-C -c --git-dir --work-tree --namespace'),
    leadingRunFlags: list('-c --config-env --exec-path'),
    runFlags: list('--upload-pack --receive-pack --exec --ext-diff --open-files-in-pager'),
    runFlagsOf: {
      clone: list('-u -c --config --template'),
      init: list('--template'),
      grep: list('-O'),
      rebase: list('-x'),
    },
    runSubcommands: phrases(`bisect run, submodule foreach, hook run, config, difftool, mergetool,
      filter-branch, for-each-repo, send-email, instaweb`),
  },
};

const BY_NAME = Object.fromEntries(
  Object.entries(KNOWN).flatMap(([names, known]) => list(names).map((name) => [name, known])),
);

/** `python3.12` and `/usr/bin/Python` are both `python`. */
export function knownProgram(program: string): KnownProgram {
  const name = program.slice(program.lastIndexOf('/') + 1).toLowerCase();
  return own(BY_NAME, name.replace(/-?\d[\d.]*$/, '')) ?? {};
}

const KIB = 1024;
const MIB = 1024 * KIB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Every size, count and time that Firebreak bounds. `docs/limits.md` is made from these comments. */
export const LIMITS = {
  /** One request, answer or stream event. */
  bodyBytes: 16 * MIB,
  /** All headers of one request, certificates included. */
  headerBytes: 64 * KIB,
  /** A body that the gateway reads before it knows the sender. */
  strangerBytes: 64 * KIB,
  /** Failed authentications, and requests for `/keys` or `/metrics`, from one remote address in a second, after which its strangers are shed unread. */
  strangerFailuresPerSecond: 50,
  /** Nesting of arrays and objects in one message. */
  jsonDepth: 128,
  /** A task, context, message or action id. */
  idLength: 256,
  /** The policy file. */
  policyBytes: 4 * MIB,
  /** Arguments of one tool call, or fields of an A2A object such as a message. Data and metadata may have more. */
  fieldsPerObject: 1000,
  /** One path in a tool call. */
  pathLength: 4096,
  /** Paths in one tool call, or web addresses in one of its arguments. */
  pathsPerCall: 1000,
  /** The scheme, host and port of such an address. */
  originLength: 300,
  /** A value that is compared with a wildcard pattern. */
  patternValueLength: 8192,
  /** Values in one call that are compared with a permit or a resource. More fit no permit, and may reach any resource. */
  comparedValues: 5000,
  /** The text of those values together. */
  comparedBytes: 256 * KIB,
  /** The narrowing that a caller adds to a grant. */
  narrowingBytes: 16 * KIB,
  /** Wildcards and parameters in that narrowing. */
  narrowingWildcards: 128,
  /** References in one message or tool call. */
  referencesPerMessage: 100,
  /** How far an envelope's time may lie from the recipient's clock. */
  envelopeAgeMs: 60 * SECOND,
  /** How far ahead an envelope may be dated and still use up its nonce, which is kept until that date. */
  nonceAheadMs: DAY,
  /** The life of a working key. */
  workingKeyMs: 24 * HOUR,
  /** How long before its end a working key is replaced. */
  keyRenewalMs: 2 * HOUR,
  /** How long after its end a working key is believed for what it signed, and keeps its X25519 secret. */
  retiredKeyMs: 7 * DAY,
  /** How soon a running process takes up a working key that `keys rotate` has made. */
  keyRecheckMs: MINUTE,
  /** How often a gateway reads its partners' revocations, and a guard those of gateways. */
  revocationRecheckMs: 10 * SECOND,
  /** Revocations that are stored for one partner. */
  partnerRevocations: 10_000,
  /** The life of an exported grant, unless it is given another. */
  tokenMs: HOUR,
  /** Links in one token. */
  tokenLinks: 8,
  /** One token. */
  tokenBytes: 256 * KIB,
  /** Tokens, and chains in them, that one verifier remembers; others are verified again. */
  verifiedTokens: 256,
  /** Certificates between the root and a working key, both included. */
  chainLength: 8,
  /** Peers' keys that one process remembers; others introduce themselves again. */
  knownKeys: 10_000,
  /** Rows that one gateway keeps in memory, roughly. A large row counts as several. */
  cachedRows: 50_000,
  /** Actions that wait for a commit in one gateway. */
  pendingActions: 10_000,
  /** Times that an action is decided again because another gateway changed what it read. */
  commitAttempts: 100,
  /** Silence from PostgreSQL, after which the work that waits for it is refused. */
  storeSilenceMs: 10 * SECOND,
  /** How long a gateway that lost a commit to another may hold all others back while it decides again. */
  storeTurnMs: 250,
  /** How long a gateway goes on delivering without word from PostgreSQL, and so the longest that a halt waits. */
  leaseMs: 10 * SECOND,
  /** Open tasks in one session. */
  openTasks: 1000,
  /** Content that agents send and are shown in one session. */
  sessionBytes: 4096 * MIB,
  /** Withheld content that is stored for one session. */
  storedBytes: 256 * MIB,
  /** Stream content that may pass before it is added to the session's count. */
  uncountedStreamBytes: MIB,
  /** Characters of a stream that may come before their signature does. */
  unsignedStreamLength: 64 * 1024,
  /** Refusals of one agent in one session, after which it may do nothing more there. */
  refusalsPerSession: 1000,
  /** Refusals of one sender that get an audit record in a minute; further ones are only counted. */
  recordedRefusalsPerMinute: 1000,
  /** Approvals that one agent may have waiting in one session. */
  waitingApprovals: 8,
  /** Approvals that stand in one session: waiting, given or denied. */
  approvalsPerSession: 256,
  /** How long a call waits for its approval while no one is watching. */
  unwatchedWaitMs: 3 * SECOND,
  /** How long after a look at the approvals someone counts as watching. */
  watchedForMs: 60 * SECOND,
  /** Events that are kept to show where one agent's label came from. */
  stainsKept: 100,
  /** Tasks that wait in a sidecar while its agent works under another grant. */
  sidecarQueue: 256,
  /** How long a task waits in that queue; at most half of its agent's `timeout`. */
  sidecarWaitMs: 60 * SECOND,
  /** How long a gateway lets work go on after SIGTERM. */
  drainMs: 25 * SECOND,
  /** Connecting to an upstream, or reading its card or tool list. */
  connectMs: 10 * SECOND,
  /** How long `pin` waits for an agent that does not listen yet. */
  pinWaitMs: 5 * SECOND,
  /** Silence from an upstream that is at work, unless its `timeout` says otherwise. */
  upstreamSilenceMs: 5 * MINUTE,
  /** How long a card or tool list counts as unchanged before it is read again. */
  pinRecheckMs: 30 * SECOND,
  /** Signatures on one Agent Card that are tried. */
  cardSignatures: 8,
  /** Webhooks of one task. */
  webhooksPerTask: 8,
  /** A webhook's address, token or credentials. */
  webhookFieldLength: 4096,
  /** Notifications that wait for one webhook. */
  waitingNotifications: 1000,
  /** The content of those notifications. */
  waitingNotificationBytes: 32 * MIB,
  /** Tries to deliver a notification, after which all that wait for its webhook are dropped. */
  webhookAttempts: 10,
  /** The pause before the second try. It doubles with each further one. */
  webhookRetryMs: SECOND,
  /** Questions that a server puts to a client in one call, and rounds of them. */
  questionsPerCall: 32,
  /** MCP notifications that wait for a slow client; further ones are dropped. */
  mcpNotifications: 1000,
  /** MCP sessions of one agent whose log level and subscriptions one gateway remembers. */
  mcpSessions: 1000,
  /** Open MCP streams and subscriptions of one agent at one gateway. */
  mcpStreams: 1000,
  /** Tools, prompts or resources of one server. */
  toolsPerServer: 10_000,
  /** Distinct calls of one agent that are remembered, to see a loop. */
  recentCalls: 8,
  /** One command line or argument list. */
  commandBytes: 64 * KIB,
  /** Times that `$(`, `<(` or `>(` may stand in a command line, quoted, before it needs approval. */
  commandSubstitutions: 16,
  /** How long a command may run, unless it is given another time. */
  commandMs: 2 * MINUTE,
  /** A command's output and error output together, unless it is given another size. */
  commandOutputBytes: MIB,
  /** Folders and files that are named for one sandbox. */
  sandboxMounts: 256,
  /** Each of a sandbox's private /tmp and /dev/shm. */
  sandboxTmpBytes: 1024 * MIB,
  /** Open connections through one port or proxy of a sandbox. */
  sandboxConnections: 256,
  /** How long an agent under `run` may take to begin listening. */
  agentStartMs: 60 * SECOND,
  /** Processes of one agent under `run --fresh`. */
  freshProcesses: 16,
  /** Setting up a sandbox, or bringing its processes to a standstill. */
  sandboxWaitMs: 10 * SECOND,
  /** How long an ended session's state, stored content and audit facts are kept. */
  retentionMs: 30 * DAY,
  /** One signed piece of mail, entry or handoff. */
  itemBytes: MIB,
  /** Mail that waits in one inbox. */
  inboxItems: 1000,
  /** How long mail waits, unless it is given a shorter time. Its session's end cuts it short. */
  mailMs: 7 * DAY,
  /** How long delivered mail stays unacknowledged before it comes again, unless its reader says otherwise. */
  mailLeaseMs: MINUTE,
  /** Mail or entries in one answer. */
  itemsPerPage: 50,
  /** A page of a conversation, unless its one piece of mail is larger. */
  historyPageBytes: 512 * KIB,
  /** How long one request waits for mail, an entry or a stop. */
  meshWaitMs: 25 * SECOND,
  /** Bytes of lasting entries by one agent. */
  lastingBytes: 64 * MIB,
  /** Processes of one agent that watch for stops at one gateway. */
  stopWatchers: 1000,
  /** An agent is paused in a session each time that it has had this many refusals there, unless its `breaker` says otherwise. */
  breakerRefusals: 200,
  /** How long that pause lasts. */
  breakerPauseMs: 5 * MINUTE,
  /** How long a stop waits to be acknowledged. */
  stopAcknowledgementMs: 2 * SECOND,
  /** Requests of one party that wait in NATS, and its messages that are kept there once they are set aside. */
  busMessages: 1000,
  /** Requests from NATS that the gateways work on at once. Stops do not count. */
  busRequests: 10_000,
  /** Bytes of messages that are kept in NATS once they are set aside. */
  busAsideBytes: 64 * MIB,
  /** Working keys of gateways to which one request over NATS is encrypted. */
  busGateways: 32,
  /** How soon a lost connection to NATS is tried again. */
  busRetryMs: SECOND,
  /** Events in one trace. */
  tracedEvents: 10_000,
  /** Rows or records in one page of a list. */
  pageSize: 1000,
} as const;

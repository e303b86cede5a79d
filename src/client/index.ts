export type { ApprovalDetail, ApprovalView } from '../protocols/approvals.ts';
export type { Label } from '../rules/label.ts';
export { type Receipt, type ReceiptClaims, verifyReceipt } from '../wire/receipt.ts';
export { Refusal, type RefusalCode } from '../wire/refusal.ts';
export type { ConnectOptions } from './connection.ts';
export { agentUrl, serverUrl } from './fetch.ts';
export { connect, type Firebreak } from './firebreak.ts';
export type { Caller } from './inbound/work.ts';
export type { Session } from './session.ts';

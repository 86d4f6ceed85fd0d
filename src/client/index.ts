export type { CanonicalEvent } from './canonical.ts';
export { OutboxError, type OutboxErrorCode } from './errors.ts';
export { createInbox, type Inbox, type InboxOptions } from './inbox.ts';
export type { LegacyEvent } from './legacy.ts';
export { type CanonicalOutbox, createOutbox, type Outbox, type OutboxOptions } from './outbox.ts';
export { assertNoSensitiveFields } from './sensitive-fields.ts';
export type { Connection, Transaction } from './transaction.ts';

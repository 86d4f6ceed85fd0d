import type { Dialect } from './dialect.ts';
import { inbox } from './mysql-inbox.ts';
import { checkRow, outbox } from './mysql-outbox.ts';

export const mysql: Dialect = { outbox, inbox, checkRow };

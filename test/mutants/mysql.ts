import { readdirSync } from 'node:fs';
import type { Rule } from './rules.ts';

const folder = new URL('mysql/', import.meta.url);
const lists = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder).href)));

export const mysqlRules: readonly Rule[] = lists.flatMap((list) => list.default);

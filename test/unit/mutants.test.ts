import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { rules } from '../mutants/rules.ts';
import { repositoryRoot } from '../support/tools.ts';

test('each rule of `make mutants` still stands once in its file, and has its test file', () => {
  const stale = rules.filter(({ file, find, tests }) => {
    const matches = readFileSync(repositoryRoot + file, 'utf8').split(find).length - 1;
    return matches !== 1 || !existsSync(repositoryRoot + tests[0]);
  });
  expect(stale.map(({ name }) => name)).toEqual([]);
});

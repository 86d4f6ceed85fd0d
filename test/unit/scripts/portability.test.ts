// No package source has bash 3.2, and a later bash in its 3.2 mode still takes newer syntax. So this searches for it.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { repositoryRoot } from '../../support/tools.ts';

const read = (path: string) => readFileSync(repositoryRoot + path, 'utf8');

const scripts = readdirSync(`${repositoryRoot}hack`, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => `${entry.parentPath}/${entry.name}`.slice(repositoryRoot.length))
  .filter((path) => /^(#!\/usr\/bin\/env bash|# shellcheck shell=)/.test(read(path)));

/** The scripts that a Mac itself runs. The others run only on Linux. */
const onHost = ['demo', 'dev', 'cluster', 'toolbox', 'tools', 'lint', 'package-chart', 'lib/common.sh'];

const linesWith = (pattern: RegExp, paths: string[]) =>
  paths.flatMap((path) =>
    read(path)
      .split('\n')
      .filter((line) => !/^\s*#/.test(line) && pattern.test(line))
      .map((line) => `${path}: ${line}`),
  );

test.for([
  [/&>>|\|&|;;?&/, 'log &>>file'],
  [/\b(mapfile|readarray|coproc)\b/, 'mapfile lines'],
  [/\b(declare|local|typeset) -\w*[Aglnu]/, 'declare -A map'],
  [/\$\{\w+(\[.*?\])?(,|\^|@[A-Za-z])/, 'echo $' + '{name,,}'],
  [/\$\{\w+\[-\d|\$\{\w+:\d+:-\d/, 'echo $' + '{list[-1]}'],
  [/\[\[ (! )?-v |\{\w+\}[<>]|\{\d+\.\.\d+\.\.|%\(.*\)T/, 'exec {fd}>file'],
  [/\bwait -[nfp]|\bread .*-[iN]\b|globstar|lastpipe|inherit_errexit|BASHPID|EPOCH|SRANDOM/, 'wait -n'],
  [/\$\(case /, 'x=$(case $y in a) ;; esac)'],
])('no script has what bash 3.2 lacks, such as $1', ([pattern, sample]) => {
  expect(sample).toMatch(pattern);
  expect(scripts).toContain('hack/toolbox');
  expect(linesWith(pattern, scripts)).toEqual([]);
});

test('an array that starts empty is expanded in the way that bash 3.2 allows under set -u', () => {
  const unguarded = scripts.flatMap((path) =>
    [...read(path).matchAll(/(\w+)=\(\)/g)].flatMap(([, name]) =>
      linesWith(new RegExp(`^(?!.*\\$\\{(#${name}\\[@]|${name}\\[@]\\+)).*\\$\\{${name}\\[[@*]]`), [path]),
    ),
  );
  expect(unguarded).toEqual([]);
});

test("no script that a Mac runs has a flag that only GNU's tools take", () => {
  const gnu =
    /(?<![\w-]|docker \w+ )(grep -\w*[ZP]|sed -\w*[ir]|readlink -|stat -c|date -d|xargs -\w*[rd]|head -n -|timeout \d|nproc\b|realpath\b|(cp|mv|rm|ln|mkdir|mktemp|env|sed|sort|cut|tail|tr|od|chmod|xargs) --\w)/;
  expect('grep -rlZE x').toMatch(gnu);
  expect(
    linesWith(
      gnu,
      onHost.map((name) => `hack/${name}`),
    ),
  ).toEqual([]);
});

test('the images have the versions of Node and kind that the tests use', () => {
  const pinned = (name: string) => new RegExp(` ${name}=([\\d.]+)`).exec(read('hack/tools'))[1];
  expect(read('Dockerfile')).toContain(`/node:${pinned('nodejs')}-`);
  expect(read('hack/lib/toolbox.Dockerfile')).toContain(`kind@v${pinned('kubernetes-kind')}\n`);
});

test.for(['README.md', 'docs/install.md', 'docs/development.md'])("%s builds for the nodes' platform", (page) => {
  expect(linesWith(/^docker build --platform /, [page])).not.toEqual([]);
  expect(linesWith(/^docker build (?!--platform )/, [page])).toEqual([]);
});

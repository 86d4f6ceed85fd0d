// A copy of the checkout's scripts on a pretended machine, where every program that would need Docker is a stand-in.
import { execFileSync, spawnSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../../support/process.ts';
import { repositoryRoot, toolFolder } from '../../support/tools.ts';

const usualSocket = '/var/run/docker.sock';
const debian = {
  ...{ SYSTEM: 'Linux', ARCH: 'x86_64', ENGINE: 'laptop Debian GNU/Linux 12', SECURITY: '[name=seccomp]' },
  ...{ CLIENT_SOCKET: usualSocket, ENGINE_SOCKET: usualSocket, ROUTED: 'yes', programs: ['docker', 'apt-get'] },
};
const desktop = { ...debian, ENGINE: 'docker-desktop Docker Desktop', ROUTED: 'no' };
const mac = {
  ...desktop,
  SYSTEM: 'Darwin',
  ARCH: 'arm64',
  CLIENT_SOCKET: '/Users/me/.docker/run/docker.sock',
  programs: ['docker'],
};
const ownSocket = '/run/user/1000/docker.sock';

export const machines = {
  'a Mac': mac,
  'a Mac with Colima': { ...mac, ENGINE: 'colima Ubuntu 24.04' },
  'WSL2 with Docker Desktop': desktop,
  'WSL2 with Rancher Desktop': { ...desktop, ENGINE: 'laptop Rancher Desktop WSL Distribution' },
  'rootless Docker': {
    ...debian,
    SECURITY: '[name=seccomp name=rootless]',
    CLIENT_SOCKET: ownSocket,
    ENGINE_SOCKET: ownSocket,
    ROUTED: 'no',
  },
  'Debian on Arm': { ...debian, ARCH: 'aarch64' },
  Fedora: { ...debian, programs: ['docker'] },
  Debian: debian,
};

/** All that the host has besides its stand-ins. A Mac has each of these, and no flock, setsid or setpriv. */
const common =
  'awk basename cat chmod cksum cut dirname env grep ln make mkdir mktemp mv od readlink rm sed sleep sort tail touch tr xargs';
const realPrograms = execFileSync('sh', ['-c', `for name in ${common}; do command -v $name; done`], {
  encoding: 'utf8',
});
const oldBash = `${toolFolder('old-bash')}/bash`;

export function createMachine({ programs, ...settings }) {
  const { path: world, remove } = scratchFolder();
  const checkout = `${world}/my projects/outbox relay`;
  onTestFinished(() => {
    for (const link of readdirSync(`${checkout}/.cache`, { withFileTypes: true })) {
      if (link.isSymbolicLink())
        rmSync(readlinkSync(`${checkout}/.cache/${link.name}`), { recursive: true, force: true });
    }
    remove();
  });
  for (const name of ['hack', '.ci', 'Makefile', 'examples/orders.yaml']) {
    cpSync(repositoryRoot + name, `${checkout}/${name}`, { recursive: true });
  }
  cpSync(`${import.meta.dirname}/stand-in`, `${world}/stand-in`);
  for (const folder of [`${checkout}/.cache`, `${world}/network`]) mkdirSync(folder);
  for (const file of ['calls', 'images', 'addresses']) writeFileSync(`${world}/${file}`, '');
  writeFileSync(
    `${world}/machine`,
    Object.entries(settings)
      .map(([name, value]) => `${name}='${value}'\n`)
      .join(''),
  );

  const standIns = (folder, names) => {
    mkdirSync(`${world}/${folder}`, { recursive: true });
    for (const name of names) symlinkSync(`${world}/stand-in`, `${world}/${folder}/${name}`);
  };
  // As root, hack/tools asks setpriv whether PostgreSQL's user can enter its folder.
  const asRoot = settings.SYSTEM === 'Linux' ? ['setpriv'] : [];
  standIns('host', ['uname', ...asRoot, ...programs]);
  standIns('linux', ['uname', 'setpriv', 'docker', 'micromamba', 'apt-get']);
  for (const name of ['kind', 'kcat']) standIns(`preinstalled/${name}`, [name]);
  for (const path of [...realPrograms.trim().split('\n'), oldBash]) {
    symlinkSync(path, `${world}/host/${path.split('/').at(-1)}`);
  }

  return {
    run(command: string, input = '') {
      const env = { PATH: `${world}/host`, WORLD: world, BASH_COMPAT: '3.2' };
      const { status, stdout, stderr } = spawnSync(oldBash, ['--norc', '-c', command], {
        cwd: checkout,
        env,
        input,
        encoding: 'utf8',
        timeout: 55_000,
      });
      return { status, output: stderr + stdout };
    },
    /** One line for each call of a stand-in: where it ran, its name and its arguments. */
    calls: () => readFileSync(`${world}/calls`, 'utf8'),
    /** The cluster's containers, which a toolbox is not. */
    containers: () => readdirSync(`${world}/network`).filter((name) => !name.includes('toolbox')),
    addressOf: (container: string) => readFileSync(`${world}/network/${container}`, 'utf8').trim(),
  };
}

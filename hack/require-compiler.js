// Runs before the package builds itself. With `install --global GIT_URL`, npm gets there without installing anything.
import { createRequire } from 'node:module';

try {
  createRequire(import.meta.url).resolve('typescript/package.json');
} catch {
  console.error(`outbox-relay cannot be built here: npm has not installed its compiler, as with a global install from git.
In a clone, run: npm ci && npm install --global "./$(npm pack --silent)"`);
  process.exit(1);
}

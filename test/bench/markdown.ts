import { existsSync, readFileSync, writeFileSync } from 'node:fs';

export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Replaces what stands between `<!-- bench:NAME -->` and `<!-- /bench:NAME -->`, or adds that at the end. */
export function writeSection(file: string, name: string, content: string): void {
  const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const page = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const section = `${open}\n${content}\n${close}`;
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  const marked = start >= 0 && end > start;
  writeFileSync(
    file,
    marked ? page.slice(0, start) + section + page.slice(end + close.length) : `${page}\n${section}\n`,
  );
}

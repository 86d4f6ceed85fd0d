import { Document, isMap, isScalar, type Scalar, visit } from 'yaml';
import type { Draft, Remark } from '../admin/init/draft.ts';
import { printable, printableJson } from '../spec/printable.ts';

const labels = { guess: 'GUESS', note: 'NOTE', unhonoured: 'NOT HONOURED' };
const width = 110;

/** YAML has no room for these, even in a comment. */
const escapeNonCharacters = (text: string): string =>
  text.replace(/[\ufeff\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);

export function remarkText({ kind, text }: Remark, field = ''): string {
  return printable(`${labels[kind]}${field && ` (${field})`}: ${text}`);
}

export function toYaml(draft: Draft): string {
  // kubectl reads YAML 1.1, in which more words than in 1.2 need quotes.
  const document = new Document(JSON.parse(JSON.stringify(draft.manifest)), { version: '1.1' });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && !/^[A-Za-z][-\w./]*$/.test(node.value)) node.type = 'QUOTE_DOUBLE';
    },
    Seq(_, node) {
      node.flow = node.items.every(isScalar);
    },
  });

  const heading = ['Made by outbox-relay init. Check each line that a comment marks as a guess.'];
  for (const remark of draft.remarks) {
    const key = keyAt(document, remark.path);
    if (key) key.commentBefore = [key.commentBefore ?? [], comment(remarkText(remark), remark.path)].flat().join('\n');
    else heading.push(remarkText(remark, remark.path));
  }
  document.commentBefore = heading.map((text) => comment(text, '')).join('\n');
  const options = { lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false, directives: false };
  // Only quoted text can hold what is escaped here, and YAML reads JSON's escapes.
  return escapeNonCharacters(printableJson(document.toString(options)));
}

function keyAt(document: Document, path: string): Scalar | undefined {
  const steps = path.split('.');
  const name = steps.pop();
  const parent = document.getIn(steps);
  const key = isMap(parent)
    ? parent.items.find((pair) => isScalar(pair.key) && pair.key.value === name)?.key
    : undefined;
  return isScalar(key) ? key : undefined;
}

/** Wrapped at spaces, to fit where the field at `path` is indented. */
function comment(text: string, path: string): string {
  const room = width - 2 * path.split('.').length;
  const lines = text.match(new RegExp(`\\S.{0,${room}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line) => ` ${line}`).join('\n');
}

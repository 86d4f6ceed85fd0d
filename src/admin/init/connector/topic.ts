import { placeholder } from '../../../spec/capture-template.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { literal } from '../draft.ts';
import type { Settings } from './settings.ts';

/**
 * Stands for the routing column's value in a topic, so that a regular expression can be run on all rows at once. It is
 * two characters, so that a match which takes a part of the value shows.
 */
export const routed = '\ue000\ue001';

/** Fixed text around at most one group that takes anything. Such an expression treats every value alike. */
const blind = /^\^?(?:[-\w.]|\\\W)*(?:\.[*+]|\((?:\?P?<\w+>)?\.[*+]\))?(?:[-\w.]|\\\W)*\$?$/;

export interface Rewritten {
  readonly topic: string;
  /** False if the result depends on the value in a way that a template cannot say. */
  readonly exact: boolean;
}

/** What Java's `replaceFirst` makes of a topic that the expression matches whole. Any other topic stays. */
export function rewrite(topic: string, settings: Settings, key: string, regex: string, replacement: string): Rewritten {
  const pattern = settings.pattern(key, regex);
  const match = pattern.exec(topic);
  // An empty alternative always matches, and so tells which groups there are.
  const groups = new RegExp(`${pattern.source}|`).exec('') as RegExpExecArray;
  // No topic can hold a dollar sign, so an escaped one is meant for Compose, Terraform or a shell.
  const unescaped = replacement.replace(/[$\\]+\$(?=[{\d])/g, '$$');
  const result = unescaped.replace(/\\(.)|\$(\d)|\$\{([^}]*)\}/g, (_, escaped, number, name) => {
    if (escaped !== undefined) return escaped;
    if (number === undefined ? !Object.hasOwn(groups.groups ?? {}, name) : Number(number) >= groups.length) {
      throw new ConfigError(
        `the replacement for ${settings.nameOf(key)} names no group of it: write its value into a copy of the file`,
      );
    }
    return match ? ((number === undefined ? match.groups?.[name] : match[Number(number)]) ?? '') : topic;
  });
  if (!topic.includes(routed)) return { topic: match ? result : topic, exact: true };
  const isWhole = (text = ''): boolean => !/[\ue000\ue001]/.test(text.replaceAll(routed, ''));
  const isTaken = match !== null && (match.length === 1 ? /\.[*+]/.test(regex) : !!match[1]?.includes(routed));
  return { topic: isWhole(result) ? result : topic, exact: blind.test(regex) && isTaken && isWhole(result) };
}

export const topicTemplate = (topic: string, column: string): string =>
  topic.split(routed).map(literal).join(placeholder(column));

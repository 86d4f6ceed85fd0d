import type { RelaySpec } from './schema.ts';
import { compilePattern } from './template.ts';

/** A rule that takes no event. It is no error, since a resource that has one works, and may be stored already. */
export interface UnreachableRule {
  readonly path: string;
  readonly message: string;
  readonly fix: string;
}

export function unreachableRules({ routing }: RelaySpec): UnreachableRule[] {
  const patterns = routing.legacy.rules.map(({ eventType }) => eventType);
  return patterns.flatMap((pattern, index) => {
    // Read as an event type, a pattern's own stars can be matched only by stars. So this tests for all that it matches.
    const earlier = patterns.slice(0, index).findIndex((other) => compilePattern(other)(pattern));
    if (earlier < 0) return [];
    return {
      path: `spec.routing.legacy.rules[${index}]`,
      message: `${JSON.stringify(pattern)} can never match, because rules[${earlier}], ${JSON.stringify(patterns[earlier])}, takes all its events first`,
      fix: `move it ahead of rules[${earlier}], or remove it`,
    };
  });
}

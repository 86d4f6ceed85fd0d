import { z } from 'zod';
import { durationMs, durationMsCel, durationPattern } from './duration.ts';
import { atMostOneOf, bothOrNeither, withRules } from './rules.ts';

export const text = (maxLength: number) => z.string().min(1).max(maxLength);

/** The API server runs `pattern` too, so it may use only what RE2 has: no lookaround and no flags. */
export const matching = (pattern: RegExp, maxLength: number, advice: string) =>
  z.string().max(maxLength).regex(pattern, advice).meta({ advice });

const label = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';

export const dnsLabel = matching(
  new RegExp(`^${label}$`),
  63,
  'write lower-case letters, digits and "-", with a letter or digit at each end',
);

export const objectName = matching(
  new RegExp(`^${label}(\\.${label})*$`),
  253,
  'write the name of a Kubernetes object: lower-case letters, digits, "-" and "."',
);

export function duration(max: string) {
  return withRules(matching(durationPattern, 32, 'write a duration such as 250ms, 30s, 1h30m, 7d or PT10M'), {
    message: `write a duration above zero and at most ${max}`,
    holds: (value) => durationMs(value) > 0 && durationMs(value) <= durationMs(max),
    cel: `self.matches('[1-9]') && ${durationMsCel('self')} <= ${durationMs(max)}`,
  });
}

/** Both parts become a file's path, so neither may hold a slash, be `.` or start with `..`. */
function keyRef(kind: string) {
  return z.strictObject({
    name: objectName.describe(`The name of a ${kind} in the resource's namespace.`),
    key: matching(
      /^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$/,
      253,
      `write a key of the ${kind}: letters, digits, "-", "_" and "."`,
    ).describe(`The key in that ${kind}.`),
  });
}

/** A field of this type must have a name that ends in `SecretRef`: that is how the operator finds what to mount. */
export const secretRef = keyRef('Secret');
/** Likewise `ConfigMapRef`. */
export const configMapRef = keyRef('ConfigMap');

export const tls = withRules(
  z.strictObject({
    caSecretRef: secretRef
      .optional()
      .describe("The CA that signed the server's certificate, as PEM or DER, from a Secret."),
    caConfigMapRef: configMapRef.optional().describe('The same, from a ConfigMap.'),
    certSecretRef: secretRef.optional().describe('The client certificate for mutual TLS, as PEM or DER.'),
    keySecretRef: secretRef.optional().describe("The client certificate's private key, unencrypted, as PEM or DER."),
  }),
  atMostOneOf('caSecretRef', 'caConfigMapRef'),
  bothOrNeither('certSecretRef', 'keySecretRef'),
);

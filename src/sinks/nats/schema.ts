import { z } from 'zod';
import { hostPattern, portPattern, urlHost } from '../../spec/address.ts';
import { matching, secretRef, text, tls } from '../../spec/fields.ts';
import { atMostOneOf, withRules } from '../../spec/rules.ts';

const server = matching(
  new RegExp(`^(nats://)?${hostPattern}(:${portPattern})?$`),
  270,
  'write one host:port for each entry, such as nats:4222, with no credentials; the field tls turns TLS on',
);

export const natsSchema = withRules(
  z.strictObject({
    servers: z
      .array(withRules(server, urlHost))
      .min(1)
      .max(32)
      .describe('NATS servers, each as `host:port` or `nats://host:port`.'),
    stream: matching(/^[^\s.*>/\\]+$/, 255, "write a stream's name, with no space, slash, '.', '*' or '>'")
      .optional()
      .describe("The one stream that must store every event. Without it the relay looks up each subject's stream."),
    tls: tls.optional().describe('Turns TLS on. `tls: {}` trusts the public certificate authorities.'),
    tokenSecretRef: secretRef.optional().describe('Logs in with a token.'),
    username: text(256).optional().describe('Logs in as this user.'),
    usernameSecretRef: secretRef.optional().describe('The user name, from a Secret.'),
    passwordSecretRef: secretRef.optional().describe("The user's password."),
    credsSecretRef: secretRef.optional().describe("Logs in with a `.creds` file: a user's JWT and its seed."),
    allowPlaintext: z.boolean().default(false).describe('Allows a login without `tls`.'),
  }),
  atMostOneOf('tokenSecretRef', 'passwordSecretRef', 'credsSecretRef'),
  atMostOneOf('username', 'usernameSecretRef'),
  {
    message: 'set passwordSecretRef together with username or usernameSecretRef',
    holds: (nats) => Boolean(nats.passwordSecretRef) === Boolean(nats.username ?? nats.usernameSecretRef),
    cel: 'has(self.passwordSecretRef) == (has(self.username) || has(self.usernameSecretRef))',
  },
  {
    path: 'tls',
    message: 'a login without tls is exposed: set tls ({} trusts public authorities), or allowPlaintext: true',
    holds: (nats) =>
      nats.tls !== undefined ||
      nats.allowPlaintext ||
      !(nats.tokenSecretRef ?? nats.passwordSecretRef ?? nats.credsSecretRef),
    cel:
      'has(self.tls) || self.allowPlaintext || ' +
      '!(has(self.tokenSecretRef) || has(self.passwordSecretRef) || has(self.credsSecretRef))',
  },
);

export type NatsSpec = z.output<typeof natsSchema>;

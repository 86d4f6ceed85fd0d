import { z } from 'zod';
import { hostPattern, portPattern } from '../../spec/address.ts';
import { matching, secretRef, text, tls } from '../../spec/fields.ts';
import { exactlyOneOf, withRules } from '../../spec/rules.ts';

const broker = matching(
  new RegExp(`^${hostPattern}:${portPattern}$`),
  260,
  'write one host:port for each entry, such as kafka:9092, with no scheme',
);

const sasl = withRules(
  z.strictObject({
    mechanism: z.enum(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512']).describe('The SASL mechanism.'),
    username: text(256).optional().describe('The user name.'),
    usernameSecretRef: secretRef.optional().describe('The user name, from a Secret.'),
    passwordSecretRef: secretRef.describe('The password.'),
  }),
  exactlyOneOf('username', 'usernameSecretRef'),
);

export const kafkaSchema = withRules(
  z.strictObject({
    brokers: z.array(broker).min(1).max(32).describe('Bootstrap brokers, each as `host:port`.'),
    tls: tls.optional().describe('Turns TLS on. `tls: {}` trusts the public certificate authorities.'),
    sasl: sasl.optional().describe('Logs in with a user name and a password.'),
    allowPlaintext: z.boolean().default(false).describe('Allows `sasl` without `tls`.'),
    autoCreateTopics: z
      .boolean()
      .default(true)
      .describe('Asks the broker to create a missing topic, which it does if its own settings allow that.'),
    compression: z
      .enum(['none', 'gzip'])
      .default('none')
      .describe('Compresses each record batch. It saves network and disk, and costs the relay and the broker CPU.'),
  }),
  {
    path: 'tls',
    message: 'sasl without tls exposes the login: set tls ({} trusts public authorities), or allowPlaintext: true',
    holds: (kafka) => !kafka.sasl || kafka.tls !== undefined || kafka.allowPlaintext,
    cel: '!has(self.sasl) || has(self.tls) || self.allowPlaintext',
  },
);

export type KafkaSpec = z.output<typeof kafkaSchema>;

import { z } from 'zod';
import { matching, secretRef, tls } from '../../spec/fields.ts';

export const rabbitmqSchema = z.strictObject({
  urlSecretRef: secretRef.describe('The URL, as `amqps://user:password@host:5671/vhost`.'),
  exchange: matching(/^[ -~]*$/, 255, "write an exchange's name in printable ASCII").describe(
    'An exchange that exists. The topic is the routing key. `""` is the default exchange, which routes by queue name.',
  ),
  tls: tls.optional().describe('A private certificate authority, or a client certificate, for an `amqps://` URL.'),
  allowPlaintext: z.boolean().default(false).describe('Allows an `amqp://` URL, which exposes the password.'),
});

export type RabbitmqSpec = z.output<typeof rabbitmqSchema>;

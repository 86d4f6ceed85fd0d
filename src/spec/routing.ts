import { z } from 'zod';
import { connectNeedsPayload, connectSchema } from './connect.ts';
import { dnsLabel, matching, text } from './fields.ts';
import { uniqueNames, withRules } from './rules.ts';
import { templateOf } from './template.ts';

const template = matching(
  new RegExp(templateOf('[^{}]')),
  249,
  'write text in which the only placeholders are {topic}, {key}, {eventType} and {aggregateId}',
);

const format = z.enum(['Envelope', 'Payload', 'CloudEvents']);

const rule = z.strictObject({
  eventType: text(256).describe('The event types that the rule takes. `*` matches any run of characters.'),
  topic: template.optional().describe('Replaces `routing.legacy.topic`.'),
  sink: dnsLabel.optional().describe('Replaces `routing.legacy.sink`.'),
  key: template.optional().describe('Replaces `routing.legacy.key`.'),
  format: format.optional().describe('Replaces `routing.legacy.format`.'),
});

const legacy = z.strictObject({
  sink: dnsLabel.optional().describe('The name of a sink. Needed only where there are several.'),
  topic: template
    .default('{topic}')
    .describe(
      "The topic. It may hold `{eventType}`, `{aggregateId}`, `{topic}` (the row's `route_topic`, or else its event type) and `{key}` (its `route_key`, or else its aggregate id). A consumer sees an aggregate's order only within one topic.",
    ),
  key: template
    .default('{key}')
    .describe("The message key, with the same placeholders. A consumer sees an aggregate's order only under one key."),
  format: format
    .default('Envelope')
    .describe(
      "`Envelope`: JSON with the event's ids around the payload. `Payload`: the stored text or bytes alone, and NULL as a tombstone. `CloudEvents`: version 1.0 in binary mode.",
    ),
  source: matching(/^[!-~]+$/, 1024, 'write a URI reference in ASCII with no spaces, such as /orders')
    .optional()
    .describe('The CloudEvents `source`. By default it names this resource.'),
  connect: connectSchema
    .optional()
    .describe("Writes `Payload` records as Kafka Connect's converters write those of Debezium's outbox router."),
  rules: z.array(rule).max(100).default([]).describe('Exceptions by event type. The first match wins.'),
});

const destination = z.strictObject({
  name: text(128).describe('The `logical_destination` of the rows that go here.'),
  topic: matching(/^[^{}]+$/, 249, 'write the name of a topic, with no placeholders').describe('Their topic.'),
  sink: dnsLabel.optional().describe("The name of their sink. By default it is the legacy route's."),
});

const canonical = withRules(
  z.strictObject({
    enabled: z.boolean().default(false).describe('While this is off, canonical rows wait.'),
    verifyChecksum: z
      .boolean()
      .default(true)
      .describe('A row whose `envelope_sha256` does not match its bytes goes DEAD.'),
    destinations: withRules(z.array(destination).max(100), uniqueNames)
      .default([])
      .describe('Where each logical destination goes. A row with any other waits.'),
  }),
  {
    path: 'destinations',
    message: 'add at least one destination, or set enabled: false',
    holds: ({ enabled, destinations }) => !enabled || destinations.length > 0,
    cel: '!self.enabled || size(self.destinations) > 0',
  },
);

export const routingSchema = z.strictObject({
  legacy: withRules(legacy, connectNeedsPayload)
    .prefault({})
    .describe('The route of rows that have no canonical column.'),
  canonical: canonical.prefault({}).describe('The route of rows that carry a finished envelope, sent byte for byte.'),
});

export type RoutingSpec = z.output<typeof routingSchema>;

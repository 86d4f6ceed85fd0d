import { z } from 'zod';
import { durationMs, durationMsCel } from './duration.ts';
import { duration } from './fields.ts';
import { withRules } from './rules.ts';

export const deliverySchema = withRules(
  z.strictObject({
    batchSize: z
      .int()
      .min(1)
      .max(10_000)
      .default(500)
      .describe('The most rows that one claim takes. A byte budget applies as well.'),
    pollInterval: duration('1h')
      .default('250ms')
      .describe('The longest wait between polls when idle. Under traffic it is much shorter.'),
    publishTimeout: duration('1h')
      .default('20s')
      .describe('How long a sink may take over one write, its own retries included.'),
    inFlightTimeout: duration('1d')
      .default('60s')
      .describe('How long a claim lasts. After that, any relay may claim the row again.'),
    maxEventBytes: z
      .int()
      .min(1)
      .max(268_435_456)
      .default(8_388_608)
      .describe('A larger row goes DEAD without being read into memory.'),
  }),
  {
    path: 'publishTimeout',
    message: 'must be shorter than inFlightTimeout, or a row could be claimed again while it is being sent',
    holds: (delivery) => durationMs(delivery.publishTimeout) < durationMs(delivery.inFlightTimeout),
    cel: `${durationMsCel('self.publishTimeout')} < ${durationMsCel('self.inFlightTimeout')}`,
  },
);

export const retrySchema = withRules(
  z.strictObject({
    maxAttempts: z
      .int()
      .min(1)
      .max(1000)
      .default(3)
      .describe('Attempts before a row goes DEAD. Failures of a destination that is down use none.'),
    baseDelay: duration('1d')
      .default('30s')
      .describe(
        'The wait after the first failed attempt. It doubles each time, and jitter is added. A failure that uses no attempt waits half of it at most.',
      ),
    maxDelay: duration('7d').default('15m').describe('Where the doubling stops.'),
  }),
  {
    path: 'maxDelay',
    message: 'must be at least baseDelay: raise maxDelay, or lower baseDelay',
    holds: (retry) => durationMs(retry.baseDelay) <= durationMs(retry.maxDelay),
    cel: `${durationMsCel('self.baseDelay')} <= ${durationMsCel('self.maxDelay')}`,
  },
);

export const reaperSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Whether old PUBLISHED rows are deleted. No other row ever is.'),
  interval: duration('7d').default('10m').describe('How often it looks for them.'),
  // No default here: the relay must be able to tell that nobody chose one.
  retention: duration('36500d')
    .optional()
    .describe(
      'How long a row is kept after it was published or skipped. Unset, that is 7 days on a table that the migrations created, and for ever on an adopted one.',
    ),
});

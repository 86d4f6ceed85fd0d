import { defineConfig } from 'vitest/config';

// These tests start Kafka Connect with Debezium, so they are `make parity`, and no project of `make test`.
export default defineConfig({
  test: {
    include: ['test/parity/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    teardownTimeout: 60_000,
    maxConcurrency: 3,
  },
});

import { version } from '../telemetry/version.ts';

/** Common firewalls refuse a request that has none. */
export const userAgent = `outbox-relay/${version}`;

/**
 * For a test's HTTP server. An idle connection must outlast a stall: some tests count on meeting an open one, and a
 * request that meets its close would fail.
 */
export const keepingAlive = { keepAliveTimeout: 60_000 };

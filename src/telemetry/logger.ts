import pino, { type Logger } from 'pino';
import { ConfigError } from '../spec/errors.ts';
import { printableJson } from '../spec/printable.ts';

export function createLogger(): Logger {
  const level = process.env.LOG_LEVEL || 'info';
  if (!Object.hasOwn(pino.levels.values, level)) {
    throw new ConfigError(`LOG_LEVEL must be one of ${Object.keys(pino.levels.values).join(', ')}`);
  }
  return pino({
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    hooks: { streamWrite: printableJson },
  });
}

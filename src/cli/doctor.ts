import { diagnose, type Finding } from '../admin/doctor.ts';
import { createRouter } from '../relay/message/routing.ts';
import { createSink } from '../sinks/index.ts';
import { toJson } from '../spec/printable.ts';
import { settingsOf } from '../spec/settings.ts';
import { loadDriver } from '../stores/index.ts';
import type { ReportOptions } from './admin.ts';
import { loadConfig } from './config.ts';
import { counted, table, write } from './terminal.ts';

export interface DoctorOptions extends ReportOptions {
  readonly observe: number;
  readonly snapshotAge: number;
}

export async function doctor(options: DoctorOptions): Promise<void> {
  const config = await loadConfig(options);
  const { resource, credentials } = config;
  const { spec } = resource;
  const widths = [4, Math.max(12, ...spec.sinks.map(({ name }) => `sink ${name}`.length))];
  const { healthy, findings } = await diagnose(await loadDriver(config), {
    resource,
    installation: config.installation,
    observeMs: options.observe,
    snapshotAgeMs: options.snapshotAge,
    router: createRouter(spec),
    createSink: (sink) =>
      createSink(sink, { credentials, publishTimeoutMs: settingsOf(spec).publishTimeout, now: Date.now }),
    onFinding: options.json ? undefined : (finding) => write(table(linesOf(finding), widths)),
  });
  if (options.json) await write(`${toJson({ healthy, findings }, 2)}\n`);
  const failed = findings.filter(({ level }) => level === 'fail').length;
  if (failed > 0) throw new Error(`doctor found ${counted(failed, 'fault')}`);
}

function linesOf({ level, check, message, fix }: Finding): string[][] {
  return [[level === 'ok' ? level : level.toUpperCase(), check, message], ...(fix ? [['', '  to mend:', fix]] : [])];
}

import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { createOutbox } from '../support/outbox.ts';
import { freePort } from '../support/ports.ts';
import { runProcess, scratchFolder, startProcess } from '../support/process.ts';
import { repositoryRoot, useTools } from '../support/tools.ts';
import { until } from '../support/until.ts';

useTools('prometheus');

const files = `${repositoryRoot}charts/outbox-relay/files`;
const manual = readFileSync(`${repositoryRoot}docs/monitoring.md`, 'utf8');
const dashboard = JSON.parse(readFileSync(`${files}/dashboard.json`, 'utf8'));

/** Does what Grafana does with the dashboard's variables. */
const filled = (expression: string) =>
  expression.replaceAll('$namespace', 'shop').replaceAll('$relay', 'orders').replaceAll('$__rate_interval', '10m');

/** A real Prometheus with the chart's rules, which labels its targets as the chart's PodMonitor does. */
async function startPrometheus(ports: number[]) {
  const targets = ports.map((port) => `127.0.0.1:${port}`);
  const folder = scratchFolder({
    'prometheus.yaml': stringify({
      global: { scrape_interval: '1s', scrape_timeout: '1s', evaluation_interval: '1s' },
      rule_files: [`${files}/alerts.yaml`],
      scrape_configs: [
        { job_name: 'relays', static_configs: [{ targets, labels: { namespace: 'shop', relay: 'orders' } }] },
      ],
    }),
  });
  const address = `127.0.0.1:${await freePort()}`;
  const server = startProcess('prometheus', [
    `--config.file=${folder.path}/prometheus.yaml`,
    `--storage.tsdb.path=${folder.path}/data`,
    `--web.listen-address=${address}`,
  ]);
  onTestFinished(() => server.stop('SIGKILL').then(folder.remove));
  await server.ready(async () => (await fetch(`http://${address}/-/ready`)).ok);

  async function api(path: string, parameters = {}) {
    const reply = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (reply.status !== 'success') throw new Error(`${JSON.stringify(parameters)}: ${reply.error}`);
    return reply.data;
  }
  const query = async (expression: string) => (await api('query', { query: filled(expression) })).result;
  return { api, query, values: async (expression: string) => (await query(expression)).map(({ value }) => +value[1]) };
}

test('the dashboard and the alerts tell the truth about real relays, across a change of leader', async () => {
  const outbox = await createOutbox({ mode: 'MultiReplica' });
  const first = await outbox.start();
  await until('the first relay leads', async () => (await first.status()).leader);
  const second = await outbox.start();
  const prometheus = await startPrometheus([first.port, second.port]);
  const eventually = (read) => expect.poll(read, { timeout: 90_000, interval: 250 });
  const figures = async () => {
    const shown = {};
    for (const { title, targets } of dashboard.panels.filter(({ type }) => type === 'stat')) {
      [shown[title]] = await prometheus.values(targets[0].expr);
    }
    return shown;
  };
  const alerts = async () => {
    const { alerts: all } = await prometheus.api('alerts');
    return all
      .filter(({ labels }) => labels.relay === 'orders')
      .map(({ labels }) => labels.alertname)
      .sort();
  };
  const healthy = {
    Waiting: 0,
    'Oldest event': 0,
    'Dead letters': 0,
    'Blocked aggregates': 0,
    'Sinks available': 1,
    'Has a leader': 1,
  };
  await eventually(figures).toEqual(healthy);
  await eventually(alerts).toEqual([]);

  // One aggregate has been blocked for an hour, with two events behind the dead one.
  const inserted_at = new Date(Date.now() - 3_600_000);
  const dead = await outbox.insert({
    event_type: 'odd "type"\\\n',
    payload: 'not JSON',
    inserted_at,
    next_attempt_at: inserted_at,
  });
  await outbox.insert();
  await outbox.insert();
  const blocked = {
    ...healthy,
    Waiting: 2,
    'Oldest event': expect.closeTo(3600, -3),
    'Dead letters': 1,
    'Blocked aggregates': 1,
  };
  await eventually(figures).toEqual(blocked);
  await eventually(alerts).toEqual(['OutboxDeadLetters', 'OutboxLagCritical', 'OutboxLagHigh']);

  for (const { title, targets } of dashboard.panels) {
    for (const { expr, legendFormat } of targets) {
      const drawn = await until(`"${title}" draws ${expr}`, async () => {
        // Rates and quantiles need traffic between two scrapes.
        await outbox.insert({ aggregate_id: 'busy' });
        return (await prometheus.query(expr)).find(({ value }) => Number.isFinite(+value[1]));
      });
      for (const [, label] of legendFormat.matchAll(/{{(\w+)}}/g)) expect(drawn.metric, title).toHaveProperty(label);
    }
  }
  const choices = {};
  for (const { query } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, series, label] = query.match(/^label_values\((.*), (\w+)\)$/);
    choices[label] = await prometheus.api(`label/${label}/values`, { 'match[]': filled(series) });
  }
  expect(choices).toEqual({ namespace: ['shop'], relay: ['orders'] });

  const example = parseAllDocuments(readFileSync(`${repositoryRoot}examples/autoscaling/orders.yaml`, 'utf8'));
  await eventually(() => prometheus.values(example[1].toJS().spec.triggers[0].metadata.query)).toEqual([2]);

  for (const relay of [first, second]) {
    const input = await (await relay.get('/metrics')).text();
    expect(await runProcess('promtool', ['check', 'metrics'], { input })).toBe('');
    for (const [, name] of input.matchAll(/^# TYPE (outbox_\w+)/gm)) expect(manual).toContain(`| \`${name}\` |`);
  }

  // A plain sum over the replicas is right before and after, because only the leader has the series.
  const deadByInstance = async () =>
    (await prometheus.query('outbox_pending_size{status="DEAD"}')).map(({ metric, value }) => [
      metric.instance,
      value[1],
    ]);
  await eventually(deadByInstance).toEqual([[`127.0.0.1:${first.port}`, '1']]);
  await first.stop();
  await eventually(deadByInstance).toEqual([[`127.0.0.1:${second.port}`, '1']]);
  await eventually(figures).toEqual(blocked);

  await outbox.query(`UPDATE outbox_event SET status = 'PUBLISHED' WHERE event_id = $1`, [dead]);
  await eventually(figures).toEqual(healthy);
  await eventually(alerts).toEqual([]);
});

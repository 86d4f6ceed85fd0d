import type { Survey, TableName, TableShape } from '../../../outbox/survey.ts';
import { ConfigError } from '../../../spec/errors.ts';
import { Draft, quoted } from '../draft.ts';
import { nameFor, nameForTable, placeCapture, startDraft } from '../frame.ts';
import { backfillAll, keepDebezium, rowsText } from '../table/backfill.ts';
import { dotted, listed } from '../table/choose.ts';
import { contentsOf } from '../table/sample.ts';
import type { Encoding, Wishes } from '../wishes.ts';
import { translateConverters } from './converters.ts';
import { familyOf } from './family.ts';
import { translateProducer } from './kafka.ts';
import { translateMapping } from './mapping.ts';
import { nameTheRest, translateDatabase } from './rest.ts';
import { neededColumns, type Routing } from './router.ts';
import type { Connector } from './sources.ts';
import { mayRead, tablesOf } from './tables.ts';
import { followTransforms, isRouter } from './transforms.ts';

const loud = { loud: true };

/** A table that the router takes, with its shape if the database could be read. */
interface Outbox {
  readonly name: TableName;
  readonly shape: TableShape | undefined;
}

/** A manifest for each outbox table of a Debezium connector. The survey, if there is one, adds the columns' types. */
export async function draftsForConnector(
  connector: Connector,
  survey: Survey | undefined,
  wishes: Wishes,
): Promise<Draft[]> {
  const { settings } = connector;
  if (settings.raw('connector.class')?.startsWith('"')) {
    throw new ConfigError('in a properties file, quotes are part of a value: remove those around the values');
  }
  if (!settings.list('transforms').some((alias) => isRouter(settings, alias))) {
    throw new ConfigError(
      'the connector has no io.debezium.transforms.outbox.EventRouter among its transforms, so no manifest writes ' +
        'its records. To relay its outbox table all the same, leave out --connector',
    );
  }
  const home = survey?.home;
  const live = await survey?.tables();
  const { outboxes, others } = sortTables(connector, live, wishes, home);
  const drafts: Draft[] = [];
  for (const outbox of outboxes) {
    const given = wishes.name !== undefined && wishes.name !== connector.name ? wishes.name : undefined;
    const base = given ?? (connector.name ? nameFor(connector.name) : nameForTable(outbox.name, home));
    const name = outboxes.length > 1 ? nameFor(`${base}-${nameForTable(outbox.name, home)}`) : base;
    const draft = startDraft(name, wishes.namespace ?? connector.namespace, wishes);
    translateDatabase(draft, { ...connector, namespace: wishes.namespace ?? connector.namespace });
    const shared = home ?? (familyOf(settings).container === 'database' ? outbox.name.schema : undefined);
    const copies = placeCapture(draft, name, outbox.name, { tables: live ?? [], home, shared });
    if (mayRead(settings, copies)) {
      const text = `The connector would read ${quoted(dotted(copies))} too, and its router fail on it. Before migrate, narrow its table.include.list.`;
      draft.note('spec.database.table', text, loud);
    }
    await translateTable(draft, connector, outbox, survey, wishes);
    translateProducer(draft, { ...connector, namespace: wishes.namespace ?? connector.namespace }, name, wishes);
    drafts.push(draft);
  }

  const [first] = drafts as [Draft];
  nameTheRest(first, settings);
  if (others.length > 0) first.unhonoured('table.include.list', `${listed(others)}: only outbox tables are relayed.`);
  if (drafts.length > 1) first.note('', 'Each table has a resource of its own. Give migrate and run its --name.', loud);
  first.note(
    '',
    "Records also carry the relay's own headers, such as event-id, and none of Debezium's __debezium.* ones.",
  );
  return drafts;
}

function sortTables({ settings }: Connector, live: TableShape[] | undefined, wishes: Wishes, home?: string) {
  const outboxes: Outbox[] = [];
  const others: TableName[] = [];
  const faults: string[] = [];
  for (const name of tablesOf(settings, live, wishes, home)) {
    const shape = live?.find((table) => table === name);
    const routing = followTransforms(new Draft(), settings, name);
    const missing = routing && shape && missingColumns(routing, shape);
    if (routing && !missing) outboxes.push({ name, shape });
    else {
      others.push(name);
      faults.push(
        `${quoted(dotted(name))} ${missing ? `has no column ${missing}` : "does not meet the router's predicate"}`,
      );
    }
  }
  if (outboxes.length > 0) return { outboxes, others };
  const cause = faults.slice(0, 3).join('; ') || 'the database has no table that its lists let through';
  throw new ConfigError(`the connector routes no table: ${cause}. Check DATABASE_URL, or pass --table`);
}

function missingColumns(routing: Routing, { columns }: TableShape): string {
  const placed = routing.headers.flatMap(({ column, optional }) => (optional ? [] : (column ?? [])));
  const needed = new Set([...neededColumns(routing), ...placed]);
  return [...needed]
    .filter((name) => !columns.some((column) => column.name === name))
    .map(quoted)
    .join(', ');
}

async function translateTable(
  draft: Draft,
  connector: Connector,
  { name, shape }: Outbox,
  survey: Survey | undefined,
  wishes: Wishes,
): Promise<void> {
  const routing = followTransforms(draft, connector.settings, name) as Routing;
  const [key, payload] = [routing.key, routing.payload].map((each) => shape?.columns.find(({ name }) => name === each));
  translateMapping(draft, routing, shape, wishes);
  const encoding = translateConverters(draft, connector, routing, { key, payload }, wishes);
  if (!routing.headers.some((header) => header.name.toLowerCase() === 'content-type')) {
    const contents = survey && shape && payload && (await contentsOf(survey, shape, payload));
    if (!payload || payload.kind === 'text' || payload.kind === 'xml') {
      allowAnyText(draft, encoding, contents && contents.seen > 0 && contents.allJson);
    }
  }

  if (wishes.backfill === 'none') draft.set('spec.capture.backfill.none', true);
  else if (wishes.backfill === 'all') backfillAll(draft, shape);
  else {
    const rows = survey && shape ? rowsText(await survey.count(shape)) : 'the rows';
    const doubt = connector.resting
      ? ' The connector is not running now, so some may be waiting.'
      : shape?.streamed === false
        ? " Nothing streams the table's changes now, so some may be waiting."
        : '';
    const why = `Debezium has sent ${rows} there now. ${keepDebezium}${doubt}`;
    draft.guess('spec.capture.backfill.none', true, why, loud);
  }
}

/** The router takes any text, where the relay checks what it takes for JSON. `isJson` is unknown without the table. */
function allowAnyText(draft: Draft, encoding: Encoding, isJson: boolean | undefined): void {
  // Under a JSON converter the type shows in no header, so there is nothing to lose.
  if (encoding !== 'String' || isJson === false) {
    draft.note('spec.capture.contentType', 'As with the router, a payload need not be JSON.');
    draft.set('spec.capture.contentType', 'text/plain');
  } else {
    const why = 'text payloads are JSON, and one that is not goes DEAD. For other text, add contentType: text/plain.';
    draft.guess('spec.capture.payload', undefined, why, loud);
  }
}

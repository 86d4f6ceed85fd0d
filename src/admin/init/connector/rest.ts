import type { Draft } from '../draft.ts';
import { familyOf, isKnown } from './family.ts';
import { secretBehind } from './secrets.ts';
import type { Settings } from './settings.ts';
import type { Connector } from './sources.ts';

/** The connector's way to the database. The relay takes a URL, and nothing here is ever connected to. */
export function translateDatabase(draft: Draft, connector: Connector): void {
  const { settings } = connector;
  for (const part of ['user', 'password']) {
    draft.set(`spec.database.${part}SecretRef`, secretBehind(draft, connector, settings.raw(`database.${part}`)));
  }
  const path = 'spec.database.urlSecretRef';
  const { rights, tls } = familyOf(settings);
  draft.note(path, rights);
  const mode = settings.raw(tls.setting);
  const files = tls.files.filter((key) => settings.raw(key));
  if (files.length > 0) {
    const consequence = "the relay cannot read the worker's files. Put them in a Secret, and set database.tls.";
    draft.unhonoured(files.join(', '), consequence);
  }
  if (tls.verified.test(mode ?? '') && files.length === 0) draft.set('spec.database.tls', {});
  else if (mode !== undefined && !tls.optional.test(mode)) draft.note(path, tls.advice, { loud: true });
  if (!isKnown(settings)) draft.unhonoured('connector.class', 'the relay cannot read this kind of database.');
}

/** Settings that change records, by name, with the values that do not. */
const effects: [name: RegExp, harmless: RegExp | undefined, consequence: string][] = [
  [/^column\.(mask|truncate)\./, undefined, 'no column is masked or cut: the stored value is sent.'],
  [/^column\.((in|ex)clude\.list|(white|black)list)$/, undefined, 'every column that the manifest names is sent.'],
  [/^binary\.handling\.mode$/, /^bytes$/i, 'bytes stay bytes. With DATABASE_URL, init can honour this.'],
  [/^skipped\.operations$/, /^(none|[udt, ]*)$/i, 'every insert is an event.'],
  [/^converters$/, undefined, 'columns are sent as their text.'],
  [/^post\.processors$/, undefined, 'no post-processor is run.'],
  [/^topic\.creation\.(groups|default\.)/, undefined, "a new topic gets the broker's defaults. Create topics first."],
  [/^heartbeat\.(interval\.ms|action\.query)$/, /^0$/, 'no heartbeat is written.'],
  [/^provide\.transaction\.metadata$/, /^false$/i, 'no records about transactions are written.'],
  [/^include\.schema\.changes$/, /^false$/i, 'no records about changes of the schema are written.'],
  [/^gtid\.source\.(in|ex)cludes$/, undefined, 'every row that is inserted on this server is an event.'],
  [/^exactly\.once\.support$/, /^requested$/i, 'delivery is at least once, so consumers must drop duplicates.'],
  [/^errors\.tolerance$/, /^none$/i, 'an unfit event is not passed over: it goes DEAD and holds back its aggregate.'],
  [/^extended\.headers\.enabled$/, /^false$/i, 'the __debezium.context headers are not sent.'],
  [
    /^topic\.naming\.strategy$/,
    /(Schema|Default)TopicNamingStrategy$/,
    'predicates were tested on the default topic names.',
  ],
  [/^snapshot\.mode$/, /^(?!always|initial_only)/i, 'rows are sent once, as they are inserted.'],
  [/^debezium\.sink\.type$/, /^kafka$/i, 'the sink is Kafka, unless you pass --sink.'],
];

/** How the connector reads the log and runs, and what shapes only the parts of a change that the router drops. */
const withoutEffect = new RegExp(
  `^(${[
    'name|tasks\\..*|plugin\\.name|(slot|publication|snapshot|incremental|signal|notification|offsets?|errors)\\..*',
    '(database|driver|heartbeat|max|poll|retriable|status|xmin|flush|lsn|query|internal|openlineage|log)\\..*',
    '(schema|table)\\.((in|ex)clude\\.list|(white|black)list|ignore\\.builtin)|schema\\.(history|refresh|name)\\..*',
    'topic\\.(prefix|delimiter|cache\\.size|heartbeat\\..*|transaction|creation\\..*)|transaction\\..*|read\\.only',
    'tombstones\\.on\\.delete|message\\.(key\\.columns|prefix\\..*)|include\\..*|replica\\.identity\\..*',
    '(decimal|hstore|interval)\\.handling\\.mode|time\\.precision\\.mode|money\\.fraction\\.digits',
    '(unavailable|toasted)\\.value\\.placeholder|event\\.processing\\..*|skip\\.messages\\.without\\.change',
    '(column|datatype)\\.propagate\\..*|custom\\.metric\\.tags|config\\.action\\.reload|sourceinfo\\..*',
    '(binlog|connect|gtid)\\..*|connector\\.adapter|(bigint\\.unsigned|inconsistent\\.schema)\\.handling\\.mode',
    'event\\.(deserialization|converting)\\..*|enable\\.time\\.adjuster|min\\.row\\.count\\..*|use\\.nongraceful\\..*',
    '.*\\.plugin\\.version|post\\.processors\\..*|debezium\\.sink\\..*',
  ].join('|')})$`,
);

/** These are judged with their transform, converter or producer. Kafka Connect ignores those of one that is not in use. */
const judgedElsewhere = /^(transforms\.|predicates(\.|$)|(key|value|header)\.converter\.|producer\.override\.)/;

/** Names each setting that nothing has read, unless it is known to change no record. No value is shown. */
export function nameTheRest(draft: Draft, settings: Settings): void {
  for (const key of settings.unread().filter((name) => !judgedElsewhere.test(name))) {
    const [, harmless, consequence] = effects.find(([name]) => name.test(key)) ?? [];
    const value = settings.raw(key);
    // A line that was broken in two makes a name of its second half, which may be a password.
    if (value === undefined || !/^[a-z][-\w]*(\.[-\w]+)+$|^converters$/.test(key)) {
      if (value !== undefined && !withoutEffect.test(key)) {
        draft.unhonoured('a setting with an odd name', 'it is not shown, since it may be part of a password.');
      }
    } else if (consequence !== undefined) {
      if (!harmless?.test(value)) draft.unhonoured(key, consequence);
    } else if (!withoutEffect.test(key)) draft.unhonoured(key, 'init does not know this setting.');
  }
}

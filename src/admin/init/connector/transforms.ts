import type { TableName } from '../../../outbox/survey.ts';
import { type Draft, literal } from '../draft.ts';
import { type Routing, readRouter } from './router.ts';
import { isUnresolved, type Settings, simpleName } from './settings.ts';
import { rewrite, routed } from './topic.ts';

const credentialName =
  /auth(?!ors?$)|cookie|token|secret|passw|pwd|credential|signature|jwt|(api|access|private).?key/i;
const credentialValue = /^(bearer|basic) |^eyJ|:\/\/[^/]*:[^/]*@/i;

export const isRouter = (settings: Settings, alias: string): boolean =>
  /^(io\.debezium\.transforms\.outbox\.)?EventRouter$/.test(settings.text(`transforms.${alias}.type`) ?? '');

/** Follows a table's new rows through the connector's transforms. `undefined` if no outbox router takes them. */
export function followTransforms(draft: Draft, settings: Settings, table: TableName): Routing | undefined {
  const prefix = settings.raw('topic.prefix') ?? settings.raw('database.server.name') ?? '';
  let topic = [prefix, table.schema, table.name].join(settings.raw('topic.delimiter') ?? '.');
  let routing: Routing | undefined;
  let headers: Routing['headers'] = [];

  for (const alias of settings.list('transforms')) {
    const own = settings.under(`transforms.${alias}.`);
    const [setting, type] = [`transforms.${alias}`, simpleName(own.text('type') ?? '')];
    const applies = testPredicate(settings, own, topic);
    if (applies === false) continue;
    if (!routing && isRouter(settings, alias)) {
      if (applies === undefined) draft.unhonoured(own.nameOf('predicate'), 'every new row of the table is routed.');
      routing = readRouter(draft, own);
      topic = routing.topic;
      headers.push(...routing.headers);
    } else if (applies === undefined) {
      draft.unhonoured(setting, `${type} is not applied, since its predicate cannot be decided for all rows at once.`);
    } else if (type === 'RegexRouter') {
      const result = rewrite(topic, own, 'regex', own.text('regex') ?? '', own.raw('replacement') ?? '');
      if (result.exact) topic = result.topic;
      else draft.unhonoured(setting, "this RegexRouter depends on a column's value, and is not applied (--topic).");
    } else if (type === 'InsertHeader') {
      const [name = '', value = ''] = [own.text('header'), own.raw('value.literal')];
      if (value === '' || isUnresolved(value) || credentialName.test(name) || credentialValue.test(value)) {
        draft.unhonoured(setting, 'this header is not sent, since its value is empty or may be a secret.');
      } else headers.push({ name, template: literal(value), setting });
    } else if (type === 'DropHeaders') {
      const dropped = own.list('headers');
      headers = headers.filter(({ name }) => !dropped.includes(name));
    } else {
      const mend = type === 'Filter' ? ' Every row is sent, unless you set capture.where.' : '';
      draft.unhonoured(setting, `${type || 'a transform without a type'} is not applied.${mend}`);
    }
  }
  return routing && { ...routing, topic, headers };
}

/** Whether a transform applies to every new row, or to none. `undefined` if that depends on the row. */
function testPredicate(settings: Settings, transform: Settings, topic: string): boolean | undefined {
  const [alias, negated] = [transform.text('predicate'), transform.flag('negate') ?? false];
  if (alias === undefined) return true;
  const predicate = settings.under(`predicates.${alias}.`);
  if (simpleName(predicate.text('type') ?? '') !== 'TopicNameMatches') return undefined;
  if (topic.includes(routed) || isUnresolved(topic)) return undefined;
  return predicate.pattern('pattern', predicate.text('pattern') ?? '').test(topic) !== negated;
}

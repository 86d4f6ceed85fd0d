import type { ColumnKind, ColumnShape, TableShape } from '../../outbox/survey.ts';

/** A name without its case and separators, so that `aggregate_id`, `aggregateId` and `AGGREGATE-ID` are one. */
export const folded = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

const scalar: ColumnKind[] = ['text', 'uuid', 'binaryId', 'integer', 'decimal', 'enum'];
const label: ColumnKind[] = ['text', 'enum', 'integer'];
const moment: ColumnKind[] = ['time', 'localTime', 'integer', 'decimal'];

const role = (kinds: ColumnKind[], ...names: string[]) => ({ kinds, names: names.join(' ').split(' ') });

/** Each name with each ending. */
const crossed = (names: string, endings: string): string =>
  names
    .split(' ')
    .flatMap((name) => endings.split(',').map((ending) => name + ending))
    .join(' ');

const done = 'published processed sent dispatched delivered relayed handled completed consumed';
const toDo = 'publish process send dispatch';
const at = 'at,on,date,time,timestamp,datetime,atutc,onutc,dateutc,utc,ts,atms';

/** What applications call the columns of an outbox, folded, and the likeliest name first. */
const roles = {
  eventId: role(scalar, 'eventid messageid uuid eventuuid messageuuid guid id outboxid msgid'),
  aggregateId: role(
    scalar,
    'aggregateid aggregaterootid aggregateidentifier aggregatekey aggregateuuid aggid entityid entitykey streamid',
    'streamname subjectid resourceid objectid modelid orderingkey groupid messagegroupid businesskey',
    'eventaggregateid partitionid',
  ),
  aggregateType: role(
    label,
    'aggregatetype aggregatename aggregateroottype aggtype entitytype entityname resourcetype objecttype modeltype',
    'streamtype eventaggregatetype aggregate entity',
  ),
  eventType: role(
    label,
    'eventtype eventname messagetype type messagename typename eventkind payloadtype eventclass detailtype',
    'event name kind action operation',
  ),
  payload: role(
    ['json', 'text', 'bytes', 'xml'],
    'payload eventpayload messagepayload payloadjson jsonpayload eventdata messagebody eventbody messagedata body data',
    'content value messagevalue recordvalue kafkavalue serializedevent payloadbytes message event envelope json',
  ),
  topic: role(
    ['text', 'enum'],
    'routetopic topic topicname kafkatopic destinationtopic targettopic destination channel subject routingkey queue',
    'queuename',
  ),
  key: role(scalar, 'routekey messagekey partitionkey kafkakey recordkey eventkey msgkey key'),
  headers: role(['json', 'text'], 'headers messageheaders eventheaders kafkaheaders headersjson'),
  metadata: role(['json', 'text'], 'metadata meta eventmetadata messagemetadata properties attributes'),
  contentType: role(['text', 'enum'], 'payloadcontenttype contenttype datacontenttype mediatype mimetype'),
  correlationId: role(scalar, 'correlationid xcorrelationid'),
  idempotencyKey: role(scalar, 'idempotencykey idempotencyid deduplicationid dedupkey dedupekey dedupid'),
  traceparent: role(['text'], 'traceparent'),
  occurredAt: role(
    moment,
    crossed('occurred occured event created creation create inserted insert recorded enqueued raised', at),
    'timestamp created occurred datecreated time ts',
  ),
  version: role(
    ['integer'],
    'aggregateversion aggregatesequence streamversion sequence sequencenumber seq position version',
  ),
  // `send_at` says when a row is to be sent, and `sent_at` when it was.
  doneAt: role(
    moment,
    crossed(done, at),
    crossed(toDo, 'date,time,timestamp,datetime,ts'),
    crossed('completion publication', at),
    done,
  ),
  dueAt: role(
    moment,
    crossed(`${toDo} deliver available scheduled due visible run execute`, 'at,on,after,for,atutc,onutc'),
    'notbefore scheduledtime delayuntil',
  ),
  error: role(['text', 'json'], 'error lasterror errormessage exception failurereason'),
  doneFlag: role(['boolean', 'integer', 'text'], done, done.replace(/\w+/g, 'is$&'), 'done isdone'),
  waitingFlag: role(['boolean', 'integer'], 'pending ispending unsent unpublished unprocessed isnew'),
  status: role(label, crossed(' outbox event message publish delivery processing send dispatch', 'status,state')),
};

export type Role = keyof typeof roles;

/** The likeliest of these names for a role. */
export function nameIn(names: readonly string[], which: Role): string | undefined {
  const rank = (name: string): number => roles[which].names.indexOf(folded(name));
  return names.filter((name) => rank(name) >= 0).sort((a, b) => rank(a) - rank(b))[0];
}

export function columnFor(
  { columns }: Pick<TableShape, 'columns'>,
  which: Role,
  fits: (column: ColumnShape) => boolean = () => true,
): ColumnShape | undefined {
  const able = columns.filter((column) => roles[which].kinds.includes(column.kind) && fits(column));
  const name = nameIn(
    able.map((column) => column.name),
    which,
  );
  return able.find((column) => column.name === name);
}

const doneWords = new Set(
  `${done} done complete success succeeded successful ok acked acknowledged finished`.split(' '),
);
const droppedWords = new Set('skipped cancelled canceled discarded ignored archived deleted'.split(' '));

/** A status of a row that was sent, or that someone chose not to send. A failed row is still to be sent. */
export const isSettled = (status: string): boolean => doneWords.has(folded(status)) || droppedWords.has(folded(status));

import type { Definition } from './functions.ts';
import type { CaptureNames } from './names.ts';
import { late } from './text.ts';

/** The SQLSTATE of a fault whose message is ours, and quotes nothing of the row. */
export const ownFault = 'OR003';

const backslashU = `[[.backslash.]]u`;
const [high, low] = [`${backslashU}[dD][89abAB]..`, `${backslashU}[dD][c-fC-F]..`];

/** Matches the escapes of JSON that no text can hold: a NUL, and half of a surrogate pair. */
const unreadable = `'${backslashU}0000|${high}(?!${low})|${low}(?<!${high}${low})'`;

const replaced = (code: string): string =>
  `regexp_replace(p_json COLLATE "C", ${unreadable}, chr(92) || 'u${code}', 'g')`;

/** The functions that a mapping's expressions call. They have no backslash, whose meaning a session can change. */
export function readers({ functions }: CaptureNames): Definition[] {
  return [
    {
      name: 'fail',
      parameters: 'p_why text',
      returns: 'text',
      body: late`BEGIN RAISE USING ERRCODE = '${ownFault}', MESSAGE = p_why; END`,
    },
    {
      name: 'field',
      parameters: 'p_json text, p_path text[], p_needed boolean',
      returns: 'text',
      body: late`
DECLARE
  v_value text;
BEGIN
  -- The server reads no field of JSON that has such an escape anywhere. It matters only in the field itself.
  IF strpos(p_json COLLATE "C", chr(92) || 'u') > 0 AND p_json COLLATE "C" ~ ${unreadable} THEN
    v_value := ${replaced('0001')}::json #>> p_path;
    IF v_value = ${replaced('0002')}::json #>> p_path THEN
      RETURN v_value;
    ELSIF v_value IS NULL THEN
      p_json := ${replaced('0001')};
    END IF;
  END IF;
  v_value := nullif(p_json, '')::json #>> p_path;
  IF v_value IS NULL AND p_needed AND nullif(p_json, '')::json #> p_path IS NULL THEN
    RETURN ${functions.fail}(format('the JSON has no field %s', array_to_string(p_path, '.')));
  END IF;
  RETURN v_value;
END`,
    },
    {
      name: 'headers',
      parameters: 'p_json text, p_own jsonb',
      returns: 'jsonb',
      body: late`
BEGIN
  -- Some serialisers write an empty map as an empty list.
  IF p_json IS NULL OR p_json IN ('', 'null', '{}', '[]') THEN
    RETURN nullif(p_own, '{}');
  END IF;
  IF json_typeof(p_json::json) <> 'object' THEN
    RETURN ${functions.fail}('it is not a JSON object. To send none from a column, set headersFrom: ""');
  END IF;
  -- Each value is kept as its text, since jsonb would rewrite a number.
  RETURN (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM json_each_text(p_json::json)
          WHERE lower(key) NOT IN (SELECT lower(jsonb_object_keys(p_own)))) || p_own;
END`,
    },
    {
      name: 'time',
      parameters: 'p_text text, p_zone text',
      returns: 'timestamptz',
      body: late`
DECLARE
  v_number numeric;
BEGIN
  IF p_text IS NULL THEN
    RETURN NULL;
  ELSIF p_text COLLATE "C" ~ '^[0-9]{4}-[0-9-]{5}[T ][0-9:.]+ ?(Z|[-+][0-9:]+)$' THEN
    RETURN p_text::timestamptz;
  ELSIF p_text COLLATE "C" ~ '^[0-9]{4}-[0-9-]{5}([T ][0-9:.]+)?$' THEN
    RETURN p_text::timestamp AT TIME ZONE p_zone;
  ELSIF p_text COLLATE "C" ~ '^[0-9]+([.][0-9]+)?(e[+][0-9]+)?$' THEN
    -- From 1973 to 5138, a number's size tells seconds, milliseconds, microseconds and nanoseconds apart.
    v_number := p_text;
    RETURN timestamptz 'epoch' + interval '1 microsecond' * floor(v_number * CASE
      WHEN v_number < 1e11 THEN 1e6 WHEN v_number < 1e14 THEN 1e3 WHEN v_number < 1e17 THEN 1 ELSE 0.001 END);
  END IF;
  RETURN ${functions.fail}('it is neither an ISO 8601 time nor a number since 1970');
END`,
    },
  ];
}

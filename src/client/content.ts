import { invalid, storable, text } from './fields.ts';
import type { Cell } from './insert.ts';
import { bytesOf, checkedJson, jsonText } from './payload.ts';

/** An event's payload, in one of four forms. */
export type Content = OneOf<
  | {
      /** A value, which is written with JSON.stringify; or the UTF-8 bytes of JSON text, which are written as they are. */
      readonly payload: unknown;
      /** A JSON type. Default: `application/json`. */
      readonly contentType?: string | undefined;
    }
  | {
      /** JSON text, written as it is. `null` is SQL NULL, which the Payload format sends as a tombstone. */
      readonly payloadJson: string | null;
      /** A JSON type. Default: `application/json`. */
      readonly contentType?: string | undefined;
    }
  | {
      /** Text of any media type, such as XML. It is sent as UTF-8. */
      readonly payloadText: string;
      readonly contentType: string;
    }
  | {
      /** Any bytes, such as Protobuf or Avro. They are not copied, so leave them alone until the append has ended. */
      readonly payloadBytes: Uint8Array | ArrayBuffer;
      /** Default: `application/octet-stream`. */
      readonly contentType?: string | undefined;
    }
>;

export const payloadFields = ['payload', 'payloadJson', 'payloadText', 'payloadBytes'] as const;

type OneOf<Form> = Form extends unknown
  ? Form & { readonly [Other in Exclude<(typeof payloadFields)[number], keyof Form>]?: never }
  : never;

// The relay's own rules, by which it would make a dead letter of any other type.
const token = "[!#$%&'*+.^_`|~0-9A-Za-z-]+";
const quoted = String.raw`"(?:[\t !#-[\]-~]|\\[\t -~])*"`;
const mediaType = new RegExp(`^${token}/${token}(?:[ \\t]*;(?:[ \\t]*${token}=(?:${token}|${quoted}))?)*$`);
const maxMediaTypeLength = 255;

export const isJsonType = (contentType: string): boolean =>
  /^(?:application\/json|[^;]+\+json)[ \t]*(?:;|$)/i.test(contentType);

/** The payload's columns. Those that the event does not need are undefined, since an older table lacks them. */
export function contentCells(event: Content): Record<string, Cell | undefined> {
  if (payloadFields.filter((field) => event[field] !== undefined).length !== 1) {
    throw invalid('an event', 'needs exactly one of payload (a value), payloadJson, payloadText and payloadBytes');
  }
  const contentType = event.contentType === undefined ? undefined : mediaTypeOf(event.contentType);
  const bytes = event.payloadBytes === undefined ? undefined : bytesOf(event.payloadBytes);
  if (event.payloadBytes !== undefined && bytes === undefined) {
    throw invalid('payloadBytes', 'must be a Uint8Array, a Buffer or an ArrayBuffer');
  }
  return {
    // An adopted table's `payload` may be NOT NULL, or of a JSON type. Beside bytes, the relay takes this for no text.
    payload: bytes ? 'null' : textOf(event, contentType),
    payload_bytes: bytes,
    payload_content_type: contentType,
  };
}

function mediaTypeOf(given: unknown): string {
  const checked = text('contentType', given, maxMediaTypeLength);
  if (!mediaType.test(checked)) throw invalid('contentType', 'must be a media type, such as application/xml');
  return checked;
}

function textOf({ payload, payloadJson, payloadText }: Content, contentType: string | undefined): string | null {
  if (payloadText === undefined) {
    if (contentType !== undefined && !isJsonType(contentType) && payloadJson !== null) {
      throw invalid('contentType', 'is not a JSON type, so give the payload as payloadText or payloadBytes');
    }
    return jsonText(payload, payloadJson);
  }
  if (contentType === undefined) throw invalid('payloadText', 'needs a contentType, such as text/plain');
  const checked = storable('payloadText', payloadText);
  return isJsonType(contentType)
    ? checkedJson('payloadText', checked, 'is not the JSON that contentType says')
    : checked;
}

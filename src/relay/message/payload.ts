import type { Row } from '../../outbox/store.ts';
import { isJson } from './json.ts';
import { Unfit } from './unfit.ts';

export const jsonType = 'application/json';

/** RFC 9110's media type in ASCII, which has no room for a line break or for white space at either end. */
const token = "[!#$%&'*+.^_`|~0-9A-Za-z-]+";
const quoted = String.raw`"(?:[\t !#-[\]-~]|\\[\t -~])*"`;
const mediaType = new RegExp(`^${token}/${token}(?:[ \\t]*;(?:[ \\t]*${token}=(?:${token}|${quoted}))?)*$`);
/** What AMQP's `content_type` holds. */
const maxMediaTypeLength = 255;

const namesJson = /^(?:application\/json|[^;]+\+json)[ \t]*(?:;|$)/i;

/** The media type of a legacy row's payload. */
export function contentTypeOf({ contentType, payloadBytes }: Row): string {
  if (contentType === null) return payloadBytes === null ? jsonType : 'application/octet-stream';
  if (contentType.length > maxMediaTypeLength || !mediaType.test(contentType)) {
    throw new Unfit(
      `payload_content_type is not a media type of at most ${maxMediaTypeLength} characters, such as application/xml`,
    );
  }
  return contentType;
}

export const isJsonType = (contentType: string): boolean => contentType === jsonType || namesJson.test(contentType);

/** A legacy row's text or bytes. Only text of a JSON type is checked as JSON. */
export function payloadOf({ payload, payloadBytes }: Row, contentType: string): string | Buffer | null {
  if (payload === null) return payloadBytes;
  if (payloadBytes !== null) throw new Unfit('the row has both payload and payload_bytes: set one of them to NULL');
  if (isJsonType(contentType) && !isJson(payload)) throw new Unfit('payload is not valid JSON');
  return payload;
}

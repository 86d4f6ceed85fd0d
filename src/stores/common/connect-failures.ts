/** Node's codes for a server that is not there just now. */
export const absent =
  /^(ECONN(REFUSED|RESET|ABORTED)|EPIPE|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|EADDRNOTAVAIL|ENOENT|ENOTFOUND|EAI_AGAIN)$/;

/** Plain words for OpenSSL's. */
export const certificateWords: [RegExp, string][] = [
  [
    /alert (unknown ca|bad certificate|certificate)/,
    'the server refused the client certificate: it has expired, or its CA is not trusted there',
  ],
  [
    /^(unable to verify the first|unable to get (local )?issuer|self.signed) certificate/,
    "the server's certificate is not signed by a trusted CA: check database.tls.caSecretRef",
  ],
];

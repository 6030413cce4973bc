import { Code, ConnectError } from "@connectrpc/connect";

/** The code of whatever a call threw. A request that reached no server is `Unavailable`. */
export function codeOf(error: unknown): Code {
  return unreachable(error) ? Code.Unavailable : ConnectError.from(error).code;
}

/** An error as a sentence for a person. It can quote an agent's text. */
export function messageOf(error: unknown): string {
  if (unreachable(error)) return "Glovebox cannot be reached.";
  const { rawMessage, code } = ConnectError.from(error);
  const text = rawMessage || Code[code];
  // A name at the start, such as a field's, keeps its case.
  const sentence = /^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  return /[a-z0-9)]$/i.test(sentence) ? `${sentence}.` : sentence;
}

// Browsers report a failure of the network as a TypeError.
function unreachable(error: unknown): boolean {
  return (error instanceof ConnectError ? error.cause : error) instanceof TypeError;
}

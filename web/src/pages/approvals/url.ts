/** A URL as it was written. The browser's parser would normalise it, and so show another. */
export interface Url {
  /** The scheme, and any user's name. */
  before: string;
  host: string;
  port: string;
  path: string;
  /** With its question mark. */
  query: string;
}

export function splitUrl(url: string): Url | undefined {
  const [, before, host = "", port = "", path = "", query = ""] = /^(https?:\/\/(?:[^/?#]*@)?)([^/?#:]*)(:[^/?#]*)?([^?]*)(.*)$/s.exec(url) ?? [];
  return before === undefined ? undefined : { before, host, port, path, query };
}

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Percent-encoding undone, for looking at. What is not UTF-8 becomes U+FFFD. */
export function unescaped(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => decoder.decode(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16))));
}

/** Whether git would push to it. A server may drop what follows a `;`, a `#` or a `?`, and route by the rest. */
export function takesPushes({ path, query }: Url): boolean {
  return /^[^;#?\\\p{C}]*\/git-receive-pack$/u.test(unescaped(path + query));
}

const familiarEnding = /^(.+?\.(?:com|org|net|io|dev|gov|edu|example))[.-].*\..+$/;

/** What about a URL could mislead, as sentences. */
export function doubtsAbout({ before, host, path }: Url): string[] {
  const lure = familiarEnding.exec(host)?.[1];
  return [
    /(^|\.)xn--|[^ -~]/i.test(host) && `The host ${host} has letters outside ASCII, so it may imitate another name.`,
    lure !== undefined && `The host only begins like ${lure}. It lies under ${host.split(".").slice(-2).join(".")}.`,
    before.includes("@") && `What stands before the @ is not the host. It goes to ${host}.`,
    before.startsWith("http:") && "It goes over plain HTTP, which anyone on the way can read.",
    /[/\\]\.\.([/\\;]|$)/.test(unescaped(path)) && "The path has a “..” step, so it may lead elsewhere than it begins.",
  ].filter((doubt) => doubt !== false);
}

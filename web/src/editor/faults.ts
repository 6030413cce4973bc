export interface Fault {
  /** Counted from 1. Zero if it has no place. */
  line: number;
  message: string;
}

const placed = /^(?:[\w ]+: )?(?:line |\w+\.rego:)(\d+): (?:rego_\w+: )?(.*)$/i;

/** Reads the `line 3: …` lines of one of the API's messages. It returns none if the message names no line. */
export function faultsIn(message: string): Fault[] {
  return message.split("\n").flatMap((text) => {
    const [, line, rest] = placed.exec(text) ?? [];
    return line && rest ? [{ line: Number(line), message: rest }] : [];
  });
}

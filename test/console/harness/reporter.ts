import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Reporter, TestCase, TestError, TestResult } from "@playwright/test/reporter";

const print = (text: string) => process.stdout.write(stripVTControlCharacters(text) + "\n");
const indent = (text: string) => text.replace(/^(?=.)/gm, "    ");

function describe(error: TestError): string {
  const frames = error.stack?.split("\n").filter((line) => /^\s+at .*test\/console\//.test(line)) ?? [];
  return indent([error.message ?? error.value, error.snippet, frames.join("\n")].filter(Boolean).join("\n\n")) + "\n";
}

/** Prints all that explains a failure, since of a run in CI only the text is kept. */
export default class PlainReporter implements Reporter {
  printsToStdio(): boolean {
    return true;
  }

  onStdOut(chunk: string | Buffer): void {
    process.stdout.write(chunk);
  }

  onStdErr(chunk: string | Buffer): void {
    process.stderr.write(chunk);
  }

  onError(error: TestError): void {
    print(describe(error));
  }

  onTestEnd(test: TestCase, result: TestResult): void {
    const place = `${basename(test.location.file)}:${test.location.line}`;
    print(`${result.status} ${place} ${test.title} (${(result.duration / 1000).toFixed(1)} s)`);
    for (const error of result.errors) print(describe(error));
    for (const { name, body } of result.attachments) {
      if (name === "page") print(indent(String(body)));
    }
  }
}

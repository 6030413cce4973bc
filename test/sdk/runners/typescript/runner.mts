// Performs the scenarios' operations with the TypeScript SDK. See ../../scenarios/README.md.
import { createInterface } from "node:readline";

import { CommandError, DeniedError, GloveboxError } from "glovebox";

import { abandoned, type Args, operations } from "./operations.mjs";

const camel = (name: string): string => name.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
const snake = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** Leaves alone the keys that are data. */
function rename(value: unknown, name: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => rename(item, name));
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => !(field instanceof Uint8Array));
  return Object.fromEntries(fields.map(([key, field]) => [name(key), /^(env|metadata|details|value)$/.test(key) ? field : rename(field, name)]));
}

function describe(error: unknown): object {
  if (error === abandoned) return { type: "Abandoned" };
  if (!(error instanceof GloveboxError)) return { type: "unexpected", message: error instanceof Error ? error.stack : String(error) };
  return {
    type: error.name,
    code: error.code,
    message: error.message,
    ...(error instanceof DeniedError && { approvalId: error.approvalId, reason: error.reason }),
    ...(error instanceof CommandError && { exitCode: error.run.exitCode }),
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { op, args } = JSON.parse(line) as { op: string; args: unknown };
  let reply: object;
  try {
    const operation = operations[op];
    if (!operation) throw new Error(`the TypeScript runner lacks ${op}`);
    reply = { result: await operation(rename(args, camel) as Args) };
  } catch (error) {
    reply = { error: describe(error) };
  }
  console.log(JSON.stringify(rename(reply, snake)));
}

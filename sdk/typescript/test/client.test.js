// What the shared scenarios cannot say. test/sdk runs this with GLOVEBOX_URL and GLOVEBOX_KEY set.
import assert from "node:assert/strict";
import { createReadStream } from "node:fs";
import http from "node:http";
import { PassThrough } from "node:stream";
import { after, test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { inspect } from "node:util";

import { parseExact } from "../dist/exact.js";
import { AbortedError, Client, CommandError, InvalidArgumentError, PermissionDeniedError, Sandbox } from "../dist/index.js";

process.on("warning", assert.ifError);

const agent = new http.Agent({ keepAlive: true });
const dropConnections = () => Object.values(agent.sockets).flat().forEach((socket) => socket.destroy());
const client = new Client({ agent });
const sandbox = await Sandbox.create({ client, isolation: "process" });
after(() => sandbox.kill());

const failure = new Error("the caller's own");
const isFailure = (error) => error === failure;

async function* failing() {
  yield "part";
  throw failure;
}

function soon() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(failure), 20);
  return controller.signal;
}

async function lastRun() {
  const { value } = await sandbox.runs().next();
  return (await client.attach(value.id)).wait();
}

test("numbers are exact, and strings are left alone", () => {
  const text = String.raw`[9007199254740991, 9007199254740992, -0.0, 1e400, 1e+22, "\\", "\"7 NaN", {"__proto__": NaN, "1": -Infinity}]`;
  const object = Object.fromEntries([["__proto__", NaN], ["1", -Infinity]]);
  assert.deepEqual(parseExact(text), [2 ** 53 - 1, 2n ** 53n, -0, Infinity, 1e22, "\\", '"7 NaN', object]);
});

test("content that fails never passes for whole", async () => {
  await sandbox.files.write("kept", new Blob(["o", "ld"]).stream());
  await assert.rejects(sandbox.files.write("kept", failing()), isFailure);
  await assert.rejects(sandbox.run("cat > /dev/null; echo whole > kept", { stdin: failing() }), isFailure);
  assert.equal((await lastRun()).exitCode, 137);
  assert.equal(await sandbox.files.readText("kept"), "old");
});

test("a stream that fails before it is read fails only its call", async () => {
  await assert.rejects(sandbox.run("cat", { stdin: createReadStream("missing") }), { code: "ENOENT" });
  await assert.rejects(sandbox.files.write("a", createReadStream("missing")), { code: "ENOENT" });
});

test("a stream that stalls ends with its call", async () => {
  const [unread, written, uploaded] = Array.from({ length: 3 }, () => new PassThrough());
  await sandbox.run("true", { stdin: unread });
  const started = await sandbox.start(["cat"], { openStdin: true });
  const stalled = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
  for (const content of [written, stalled]) await assert.rejects(started.write(content, { signal: soon() }), isFailure);
  await started.closeStdin();
  await started.wait();
  await assert.rejects(sandbox.files.write("a", uploaded, { signal: soon() }), isFailure);
  assert.deepEqual([unread.destroyed, written.destroyed, uploaded.destroyed], [true, true, true]);
});

test("a refusal arrives while an upload is still being sent", async () => {
  function* endless() {
    for (const piece = new Uint8Array(1 << 18); ; ) yield piece;
  }
  await assert.rejects(sandbox.files.write("/inputs/a", endless()), PermissionDeniedError);
});

test("an unset variable stays unset, and a time may have a fraction", async () => {
  const run = await sandbox.run('echo "${A-unset}"', { env: { A: undefined }, timeoutMs: 60_000.1234567 });
  assert.equal(run.stdout, "unset\n");
});

test("the body of a held request is read whole", async () => {
  const policy = { egress: { allow: [{ host: "shop.example", risk: "write" }] } };
  const events = await client.events();
  const started = await client.start("seq 300000 | tee /dev/stderr | curl -s --data-binary @- https://shop.example/orders", { policy });
  const ended = started.wait().finally(() => events.close());
  for await (const { type } of events) if (type === "approval.requested") break;
  const { value: held } = await client.approvals.list({ state: "pending" }).next();
  if (!held) assert.fail((await ended).stdout);
  const body = await client.approvals.readBody(held.id);
  await client.approvals.deny(held.id);
  assert.ok(Buffer.from((await ended).stderrBytes).equals(body) && body.length > 1 << 20);
});

test("a callback that fails kills the command, and is not left unhandled", async () => {
  const started = await sandbox.start("echo hi; sleep 600", { onStdout: () => Promise.reject(failure) });
  assert.equal((await lastRun()).exitCode, 137);
  await assert.rejects(started.wait(), isFailure);
});

test("one signal ends many calls, with its reason", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const watch = await sandbox.files.watch(".", { signal });
  const started = await Promise.all(Array.from({ length: 12 }, () => sandbox.start(["sleep", "600"], { signal })));
  const calls = [watch[Symbol.asyncIterator]().next(), sandbox.run(["sleep", "600"], { signal }), ...started.map((each) => each.wait())];
  controller.abort(failure);
  await Promise.all([...calls, sandbox.info({ signal }), sandbox.run("true", { signal })].map((call) => assert.rejects(call, isFailure)));
  for await (const { id } of sandbox.runs({ state: "running" })) assert.equal((await (await client.attach(id)).wait()).exitCode, 137);
});

test("a scope kills what it started, and nothing else", async () => {
  const started = await sandbox.start(["cat"], { openStdin: true });
  await (await client.attach(started.id))[Symbol.asyncDispose]();
  await (await Sandbox.connect(sandbox.id))[Symbol.asyncDispose]();
  await assert.rejects(started.wait({ signal: AbortSignal.timeout(20) }), { name: "TimeoutError" });
  await started[Symbol.asyncDispose]();
  assert.equal((await lastRun()).exitCode, 137);
});

test("a loop and a wait share the output, and writes keep their order", async () => {
  const started = await sandbox.start(["cat"], { openStdin: true });
  const [result, writes] = [started.wait(), [started.write("a"), started.write("b"), started.closeStdin()]];
  let text = "";
  for await (const output of started) text += output.text;
  await Promise.all(writes);
  assert.deepEqual([text, (await result).stdout], ["ab", "ab"]);
});

test("a result can be written as JSON", async () => {
  const { ok, stdout, exitCode, createdAt } = JSON.parse(JSON.stringify(await sandbox.run("echo hi")));
  assert.deepEqual([ok, stdout, exitCode, Date.parse(createdAt) > 0], [true, "hi\n", 0, true]);
});

test("closing a watch ends its loop", async () => {
  const watch = await client.events({ sandboxId: sandbox.id });
  // Events of earlier runs may have arrived already.
  const loop = (async () => {
    for await (const event of watch) assert.equal(event.sandboxId, sandbox.id);
    return "ended";
  })();
  watch.close();
  assert.equal(await Promise.race([loop, delay(30_000, "still open", { ref: false })]), "ended");
});

test("a download does not resume in a file that has changed", async () => {
  await sandbox.run("head -c 30000000 /dev/zero > large", { check: true });
  const pieces = sandbox.files.stream("large");
  await pieces.next();
  await sandbox.run("echo more >> large");
  dropConnections();
  await assert.rejects(async () => {
    while (!(await pieces.next()).done);
  }, AbortedError);
});

test("bad input is named", async () => {
  await assert.rejects(sandbox.run(["echo", 7]), InvalidArgumentError);
  await assert.rejects(sandbox.run("true", { timeoutMs: NaN }), InvalidArgumentError);
  await assert.rejects(client.run("true", { memoryMib: -1 }), { code: "invalid_argument", message: /memory_mib/ });
  await assert.rejects(sandbox.files.write("a", 7), InvalidArgumentError);
  await assert.rejects(sandbox.files.uploadFolder("missing", "."), { code: "ENOENT" });
  await assert.rejects(sandbox.run("echo why >&2; false", { check: true }), (error) => error instanceof CommandError && /why$/.test(error.message));
  assert.throws(() => new Client({ url: "glovebox.example" }), InvalidArgumentError);
});

test("printing a handle does not print the key", () => {
  assert.ok(!inspect([client, sandbox], { depth: null, showHidden: true }).includes(process.env.GLOVEBOX_KEY));
});

test("the generated clients reach a call that streams both ways", async () => {
  async function* requests() {
    yield { target: { sandboxId: sandbox.id, port: 9 } };
  }
  await assert.rejects(client.api.ports.forwardPort(requests())[Symbol.asyncIterator]().next(), /port 9/);
});

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Sandbox, SandboxNotFoundError } = require("e2b");

async function create(t, ...args) {
  const sandbox = await Sandbox.create(...args);
  t.after(() => sandbox.kill());
  return sandbox;
}

test("a sandbox is listed, paused, resumed and killed", async (t) => {
  const metadata = { "who & why": "a=b 100%41 +é" };
  const sandbox = await create(t, { metadata, timeoutMs: 600_000 });
  const { endAt } = await sandbox.getInfo();
  await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 10_000 });
  assert.deepEqual((await sandbox.getInfo()).endAt, endAt);

  assert.equal(await sandbox.pause(), true);
  assert.equal(await sandbox.isRunning(), false);
  const listed = await Sandbox.list({ query: { metadata, state: ["paused"] } }).nextItems();
  assert.deepEqual(
    listed.map((info) => [info.sandboxId, info.metadata]),
    [[sandbox.sandboxId, metadata]],
  );
  await sandbox.connect();
  assert.equal(await sandbox.isRunning(), true);

  assert.equal(await sandbox.kill(), true);
  assert.equal(await sandbox.isRunning(), false);
  await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
});

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { CommandExitError, FileNotFoundError, Sandbox, TimeoutError } = require("e2b");

async function create(t) {
  const sandbox = await Sandbox.create();
  t.after(() => sandbox.kill());
  return sandbox;
}

// A promise, with the function that fulfills it.
function awaited() {
  let done;
  return Object.assign(new Promise((resolve) => (done = resolve)), { done });
}

test("commands and terminals", async (t) => {
  const { commands, pty } = await create(t);
  await assert.rejects(commands.run("echo é; exit 7"), (error) => {
    assert.ok(error instanceof CommandExitError);
    assert.deepEqual([error.exitCode, error.stdout], [7, "é\n"]);
    return true;
  });

  const cat = await commands.run("echo $$; exec cat", { background: true, stdin: true });
  assert.deepEqual(
    (await commands.list()).map(({ pid, cmd }) => [pid, cmd]),
    [[cat.pid, "/bin/bash"]],
  );
  await cat.sendStdin("typed");
  await cat.closeStdin();
  assert.equal((await cat.wait()).stdout, `${cat.pid}\ntyped`);

  let screen = "";
  const terminal = await pty.create({ cols: 80, rows: 24, onData: (data) => void (screen += Buffer.from(data)) });
  await pty.resize(terminal.pid, { cols: 97, rows: 31 });
  await pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
  await terminal.wait();
  assert.match(screen, /31 97/);
});

test("files and a watch", async (t) => {
  const sandbox = await create(t);
  const { files } = sandbox;
  await files.makeDir("in");
  const written = awaited();
  const names = new Set();
  const onEvent = (event) => {
    names.add(event.name);
    if (event.type === "write") written.done(event);
  };
  const watch = await files.watchDir("in", onEvent, { includeEntry: true });
  const content = "line\n".repeat(100_000);
  await files.write("in/a", new Blob([content]).stream(), { gzip: true, metadata: { kind: "log" } });
  const { entry } = await written;
  await watch.stop();
  assert.deepEqual([[...names], entry.size, entry.owner, entry.metadata], [["a"], content.length, "user", { kind: "log" }]);
  assert.equal(await files.read("in/a"), content);
  await assert.rejects(files.read("in/b"), FileNotFoundError);

  const form = new FormData();
  form.append("file", new Blob(["signed"]), "/home/user/elsewhere");
  const reply = await fetch(await sandbox.uploadUrl("in/b"), { method: "POST", body: form });
  assert.deepEqual(await reply.json(), [{ name: "b", path: "/home/user/in/b", type: "file" }]);
  assert.equal(await files.exists("elsewhere"), false);
});

test("a command outlasts a pause, and not a kill", async (t) => {
  const sandbox = await create(t);
  const { commands, files } = sandbox;
  const paused = await commands.run("head -c 2", { background: true, stdin: true });
  await sandbox.pause();
  await assert.rejects(files.read("a"), /is paused/);
  await sandbox.connect();
  await paused.sendStdin("ok");
  assert.equal((await paused.wait()).stdout, "ok");

  const exit = awaited();
  await files.watchDir(".", () => {}, { onExit: exit.done });
  const killed = await commands.run("sleep 600", { background: true });
  await sandbox.kill();
  await assert.rejects(killed.wait(), (error) => error instanceof TimeoutError && /sandbox was killed/.test(error.message));
  assert.ok((await exit) instanceof Error);
});

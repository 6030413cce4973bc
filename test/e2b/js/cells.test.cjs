const assert = require("node:assert/strict");
const { test } = require("node:test");
const { Sandbox, TimeoutError } = require("@e2b/code-interpreter");

const forever = "console.log('begun'); await new Promise(() => {})";

test("cells keep their state through errors and timeouts", async (t) => {
  const sandbox = await Sandbox.create("base");
  t.after(() => sandbox.kill());
  const run = (code, options) => sandbox.runCode(code, { language: "javascript", ...options });

  const heard = [];
  const first = await run("const x = 6; console.error(process.env.A); x * 7", { envs: { A: "a" }, onStderr: ({ line }) => heard.push(line) });
  assert.deepEqual([heard, first.text, first.executionCount], [["a\n"], "42", 1]);
  const long = await run("process.stdout.write('é€😀'.repeat(30000)); '😀'.repeat(50000)");
  assert.ok(long.logs.stdout.join("") === "é€😀".repeat(30000) && long.text === "😀".repeat(50000), "a character was spoilt");
  assert.equal((await run("nope")).error.name, "ReferenceError");
  await assert.rejects(run(forever, { timeoutMs: 300 }), TimeoutError);

  const { results } = await run("display(Buffer.from('89504e470d0a1a0a', 'hex')); [{x, odd: NaN}, {x: -1 / 0}]");
  assert.equal(results[0].png, "iVBORw0KGgo=");
  assert.deepEqual(results[1].json, [{ x: 6, odd: null }, { x: -Infinity }]);
  assert.deepEqual(results[1].data, { x: [6, -Infinity], odd: [null, null] });

  assert.match((await run("process.exit(3)")).error.value, /exited with code 3/);
  assert.match((await run("1")).logs.stderr.join(), /new kernel/);

  const context = await sandbox.createCodeContext({ language: "javascript" });
  assert.deepEqual((await sandbox.listCodeContexts()).at(-1), context);
  assert.equal((await sandbox.runCode("process.cwd()", { context })).text, "/home/user");
  await sandbox.removeCodeContext(context);
  await assert.rejects(sandbox.removeCodeContext(context), /not found/);

  await assert.rejects(run(forever, { onStdout: () => void sandbox.kill() }), /was killed/);
});

// Lets an agent change a private repository, and pushes its work once the tests pass and a person agrees.
import { Client, Sandbox } from "glovebox";

const [repository, agent, tests] = process.argv.slice(2);
if (!repository || !agent || !tests) throw new Error("usage: npm start -- REPOSITORY_URL AGENT_COMMAND TEST_COMMAND");

const attempts = 3;
const { hostname, pathname } = new URL(repository);
const show = (text: string): boolean => process.stdout.write(text);

const client = new Client();
await using sandbox = await Sandbox.create({
  client,
  ttlMs: 30 * 60_000,
  // The sandbox reaches this one repository. Egress adds the token, which the sandbox never holds.
  policy: { egress: { allow: [{ host: hostname, paths: [`${pathname}/**`], token_scope: "repo" }] } },
});
await sandbox.run(["git", "clone", "--quiet", repository, "."], { check: true });

async function solve(): Promise<boolean> {
  let failures = "";
  for (let attempt = 1; attempt <= attempts; attempt++) {
    const work = await sandbox.run(agent, { stdin: failures, onStdout: show, onStderr: show });
    for (const { host, reason } of work.denials) console.log(`blocked ${host}: ${reason}`);
    const result = await sandbox.run(tests);
    console.log(`attempt ${attempt}: the tests ${result.ok ? "pass" : "fail"}`);
    if (result.ok) return true;
    failures = result.stdout + result.stderr;
  }
  return false;
}

async function announceApprovals(events: AsyncIterable<{ type: string; details: Record<string, string> }>): Promise<void> {
  for await (const { type, details } of events) {
    if (type === "approval.requested") console.log(`${details.summary}\nwaiting for: glovebox approval approve ${details.approval}`);
  }
}

async function push(): Promise<boolean> {
  const branch = `agent/${sandbox.id}`;
  await sandbox.run("git add --all && git -c user.name=Agent -c user.email=agent@glovebox.example commit -qm 'Make the tests pass'", { check: true });
  // The gate holds the push until somebody decides. The sandbox's clock stops meanwhile.
  await using events = await client.events({ sandboxId: sandbox.id });
  const pushing = sandbox.run(["git", "push", "--quiet", "origin", `HEAD:refs/heads/${branch}`]).finally(() => events.close());
  const [pushed] = await Promise.all([pushing, announceApprovals(events)]);
  console.log(pushed.ok ? `pushed ${branch}` : `not pushed: ${pushed.stderr}`);
  return pushed.ok;
}

process.exitCode = (await solve()) && (await push()) ? 0 : 1;

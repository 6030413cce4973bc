import { expect, expectAccessible, saved, shoot, test, ticketsPolicy, upstream } from "../harness";
import { panelOf, rowsOf } from "../harness/timeline";

const markup = "<img src=x onerror=alert(1)>";

test("a task's work is on its timeline, live, with proofs and a receipt", async ({ page, tenant, signIn, newPage }) => {
  const [admin, runner, approver] = await Promise.all([tenant.as("admin"), tenant.as("runner"), tenant.as("approver"), tenant.storeSecret()]);
  const task = await runner.post("/v1/tasks", { name: "Triage refund tickets", policy: ticketsPolicy, budget: "5" });
  const { id: sandboxId } = await runner.post("/v1/sandboxes", { taskId: task.id, cpus: 0.5, memoryMib: 64 });
  const run = (...command: string[]) => runner.post("/v1/runs", { sandboxId, command });
  await runner.raw("PUT", `/v1/sandboxes/${sandboxId}/files/content?path=${encodeURIComponent(`${markup}\u202e.txt`)}`, new Uint8Array(2048));
  expect(await admin.cli(["pack", "approve", "python.run", "--isolation", "process"])).toMatchObject({ code: 0 });
  expect(await runner.cli(["pack", "call", "python.run", "--task", task.id, "--args", '{"code": "print(6 * 7)"}'])).toMatchObject({ code: 0 });
  const echoed = await run("echo", markup);
  await run("curl", "-sS", `${upstream}/v1/tickets/1042`);
  await run("curl", "-fsS", "https://paste.example/upload");
  await expect.poll(() => admin.list(`/v1/audit/entries?type=egress.denied&taskId=${task.id}`)).toHaveLength(1);
  const held = await tenant.holdWrite({ sandboxId });

  await signIn(admin, "/tasks");
  await expect(page.getByRole("row", { name: /Triage refund tickets/ })).toContainText(/Active.*\$5\.00.*runner@corp\.example/);
  await shoot(page, "tasks");
  await expectAccessible(page);
  await page.getByRole("searchbox").fill(task.id);
  await page.keyboard.press("Enter");

  const row = (text: string | RegExp) => rowsOf(page, text);
  const panel = panelOf(page);
  await expect(row(/Held for approval.*POST.*\/v1\/tickets/)).toBeVisible();
  await expect(row("Requested GET api.tickets.example/v1/tickets/1042")).toBeVisible();
  // The host reports a denial after its command's end has been logged.
  await expect(row(/paste\.example|Exited with code 22/)).toHaveText([/Ran curl/, /Blocked/, /Exited/]);
  await approver.post(`/v1/approvals/${held.approvalId}/approve`);
  await expect(row(/Approved.*POST.*approver@corp\.example/)).toBeVisible();
  await expect(row(/Write sent.*answered 201/)).toBeVisible();
  await run("sh", "-c", "echo refunded > /outputs/report.txt");
  await expect(row("Artifact staged")).toBeInViewport();
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  await expect(row("Grant spent")).toHaveCount(0);
  await shoot(page, "trajectory");

  await page.getByRole("button", { name: /^Files/ }).click();
  await page.getByRole("button", { name: "Tool calls 1" }).click();
  await expect(row(/Called tool python\.run.*6 \* 7/)).toBeVisible();
  await expect(row(markup).locator("mark")).toHaveText("U+202E");
  await page.getByRole("button", { name: "All activity" }).click();
  await page.getByRole("button", { name: /^Denials/ }).click();
  await expect(page).toHaveURL(/kind=denials/);
  await expect(rowsOf(page)).toHaveText([/Blocked.*paste\.example/]);
  await page.getByRole("listbox", { name: "Timeline" }).press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(panel).toContainText("Verified");
  await shoot(page, "denial");
  await page.getByRole("button", { name: "All activity" }).click();
  await page.getByRole("searchbox").fill("ONERROR echo");
  await expect(rowsOf(page)).toHaveText([/Ran echo/]);

  await page.goto(tenant.path(`/tasks/${task.id}?run=${echoed.id}`));
  await expect(page).toHaveURL(/\?entry=\d+$/);
  await expect(panel.getByRole("group", { name: "stdout" })).toHaveText(markup);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);
  await expect(panel).toContainText("Verified");
  await shoot(page, "command");
  await expectAccessible(page);
  const receipt = await saved(panel.getByRole("button", { name: "Download receipt" }));
  const key = await saved(panel.getByRole("button", { name: "Audit key", exact: true }));
  expect(await admin.cli(["audit", "verify", receipt, "--key", key])).toMatchObject({ code: 0, stdout: expect.stringContaining(`the receipt of ${echoed.id}`) });

  const other = await newPage();
  const audited: string[] = [];
  other.on("request", (request) => request.url().includes("AuditService") && audited.push(request.url()));
  await signIn(approver, `/tasks/${task.id}`, other);
  await expect(other.getByText("The full log needs an auditor")).toBeVisible();
  await expect(other.getByRole("link", { name: /Approved.*POST/ })).toBeVisible();
  await expect(other.getByRole("link", { name: /Ran echo/ })).toContainText(markup);
  await expect(other.getByRole("button", { name: "Stop task" })).toHaveCount(0);
  await shoot(other, "outline");
  await expectAccessible(other);
  expect(audited).toEqual([]);

  await page.route("**/FollowEntries", (route) => route.abort());
  await page.goto(tenant.path(`/tasks/${task.id}?approval=${held.approvalId}`));
  await expect(panel.getByRole("heading", { name: "Held for approval" })).toBeVisible();
  await page.keyboard.press("Escape");
  await page.keyboard.press("End");
  await expect(page.getByRole("status").filter({ hasText: "Reconnecting" })).toBeVisible();
  await page.getByRole("button", { name: "Stop task" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Stop task" }).click();
  await page.unroute("**/FollowEntries");
  await expect(row("Task stopped")).toBeInViewport();
});

test("a denial is allowed from the timeline, and a labelled task's data stays off it", async ({ page, tenant, signIn }) => {
  const [runner, auditor] = await Promise.all([tenant.as("runner"), tenant.as("auditor")]);
  const { id: taskId } = await runner.post("/v1/tasks", { name: "Summarise salaries" });
  const run = (script: string, inputs: object[] = []) => runner.post("/v1/runs", { taskId, command: ["sh", "-c", script], inputs, cpus: 0.5, memoryMib: 64 });
  const panel = panelOf(page);
  await run(`curl -sS ${upstream}/v1/teams`);

  await signIn("admin", `/tasks/${taskId}`);
  await rowsOf(page, /Blocked.*api\.tickets\.example/).click();
  await panel.getByRole("button", { name: "Allow this…" }).click();
  await expect(page.getByRole("dialog")).toContainText("methods: [GET], paths: [/v1/teams]");
  await shoot(page, "allow");
  // The dialog outlasts the width at which the panel behind it changes its form.
  for (const width of [800, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }
  await page.getByRole("button", { name: "Apply to task" }).click();
  await expect(rowsOf(page, "Policy changed")).toBeVisible();
  await run(`curl -sS ${upstream}/v1/teams`);
  await expect(rowsOf(page, "Requested GET api.tickets.example/v1/teams")).toBeVisible();
  expect(await tenant.arrivals()).toContainEqual(expect.objectContaining({ method: "GET", path: "/v1/teams" }));

  const word = "quillwort";
  const input = { name: "salaries", content: btoa(word), label: "confidential" };
  const labelled = await run(`w=$(cat /inputs/salaries); echo $w; echo $w > /outputs/$w; curl -sS ${upstream}/$w`, [input]);
  await expect.poll(() => auditor.list(`/v1/audit/entries?type=egress.denied&taskId=${taskId}`)).toHaveLength(2);
  await signIn(auditor, `/tasks/${taskId}?run=${labelled.id}`);
  await expect(panel).toContainText("The output is withheld");
  await expect(rowsOf(page, "Artifact staged").first()).toBeVisible();
  await shoot(page, "withheld");
  await expect(page.getByRole("main")).not.toContainText(word);
  await page.getByRole("searchbox").fill(word);
  await expect(page.getByText("No entry matches")).toBeVisible();
  const entries = await auditor.list(`/v1/audit/entries?taskId=${taskId}&pageSize=50`);
  const proofs = JSON.stringify(await auditor.post("/glovebox.v1.AuditService/GetProofs", { numbers: entries.map(({ number }) => number) }));
  expect(proofs).toContain("task.labelled");
  expect(proofs).not.toContain(word);
});

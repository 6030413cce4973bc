import { readFile } from "node:fs/promises";
import { expect, expectAccessible, type Locator, type Page, shoot, test, ticketsPolicy, upstream, variable } from "../harness";

const markup = "<img src=x onerror=alert(1)>";

const rowsOf = (page: Page) => page.getByRole("listbox", { name: "Timeline" }).getByRole("option");

async function saved(page: Page, button: Locator): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
  return download.path();
}

test("a task's work is on its timeline, live, with proofs and a receipt", async ({ page, tenant, signIn, newPage }) => {
  const [admin, runner, approver] = await Promise.all([tenant.as("admin"), tenant.as("runner"), tenant.as("approver"), tenant.storeSecret()]);
  const task = await runner.post("/v1/tasks", { name: "Triage refund tickets", policy: ticketsPolicy, budget: "5" });
  const { id: sandboxId } = await runner.post("/v1/sandboxes", { taskId: task.id });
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

  const row = (text: string | RegExp) => rowsOf(page).filter({ hasText: text });
  const panel = page.getByRole("complementary", { name: /^Entry/ });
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
  await page.getByRole("button", { name: /^Tool calls/ }).click();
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
  await panel.getByRole("button", { name: "Allow this…" }).click();
  await expect(page.getByRole("dialog")).toContainText("paste.example");
  await shoot(page, "allow");
  await page.keyboard.press("Escape");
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
  const receipt = await saved(page, panel.getByRole("button", { name: "Download receipt" }));
  const key = await saved(page, panel.getByRole("button", { name: "Audit key", exact: true }));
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

test("what was tampered with fails, and what cannot be checked says so", async ({ page, tenant, signIn }) => {
  const path = `/tasks/${variable("FORGED_TASK")}`;
  await signIn("auditor", path);
  const row = (text: string) => rowsOf(page).filter({ hasText: text });
  await expect(row("harmless")).toContainText("Proof failed");
  // The list calls this one a download, and its hashed bytes an upload.
  await expect(row("part-000001")).toContainText(/Uploaded.*Proof failed/);
  await expect(row("part-000002").getByRole("img", { name: "Verified" })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveText("The proof of 2 entries failed");
  await row("harmless").click();
  await expect(page.getByRole("complementary", { name: /^Entry/ })).toContainText("do not lead to the signed root");
  await shoot(page, "tampered");

  await page.route("**/GetProofs", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: Buffer.from((await response.body()).toString("latin1").replace("\ndropped 0\n", "\ndropped 1\n"), "latin1") });
  });
  await page.goto(tenant.path(path));
  await row("part-000002").click();
  await expect(page.getByRole("complementary", { name: /^Entry/ })).toContainText("was not signed by this instance's audit key");
  await page.unrouteAll({ behavior: "ignoreErrors" });

  await page.addInitScript(() => Object.defineProperty(crypto, "subtle", { value: undefined }));
  await page.reload();
  await expect(page.getByText("Proofs could not be checked")).toBeVisible();
  await expect(page.getByRole("img", { name: "Verified" })).toHaveCount(0);
});

test("a task of 100,000 events scrolls without loading them all", async ({ page, tenant, signIn }) => {
  // Entries are counted as they arrive, by the path that each has.
  const bodies: Promise<number>[] = [];
  page.on("requestfinished", (request) => {
    if (!request.url().endsWith("/ListEntries")) return;
    bodies.push(request.response().then(async (response) => ((await response?.text()) ?? "").split("/work/part-").length - 1).catch(() => 0));
  });
  const fetched = async () => (await Promise.all(bodies)).reduce((sum, entries) => sum + entries, 0);
  const part = (number: number) => rowsOf(page).filter({ hasText: `part-${String(number).padStart(6, "0")}` });
  const list = page.getByRole("listbox", { name: "Timeline" });
  const parts = async () => (await rowsOf(page).allTextContents()).flatMap((text) => /part-(\d+)/.exec(text)?.slice(1) ?? []).map(Number);
  let mostRows = 0;
  /** Scrolls by most of what is held until a part has been passed, and checks that the rows have no gap. */
  const scrollPast = (direction: 1 | -1, target: number) =>
    expect
      .poll(async () => {
        await list.evaluate((element, by) => element.scrollBy(0, by), direction * 3000);
        const shown = await parts();
        mostRows = Math.max(mostRows, shown.length);
        expect(shown).toEqual(shown.map((_, index) => (shown[0] ?? 0) + index));
        return shown.some((number) => direction * (number - target) > 0);
      }, { intervals: [10] })
      .toBe(true);

  const auditor = await signIn("auditor", `/tasks/${variable("LONG_TASK")}`);
  await expect(part(99_999)).toBeInViewport();
  await expect(page.getByText("100,001 entries")).toBeVisible();
  const atFirst = await fetched();
  await scrollPast(-1, 99_000);
  const heldRows = await list.evaluate((element) => element.scrollHeight / (element.querySelector("[role=option]")?.clientHeight ?? 1));
  await scrollPast(1, 99_800);
  await page.keyboard.press("Home");
  await expect(part(0)).toBeInViewport();
  await scrollPast(1, 200);
  await page.getByRole("slider").fill("500");
  await expect.poll(async () => Math.abs(((await parts())[0] ?? 0) - 50_000)).toBeLessThan(50);
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  await shoot(page, "long");
  await page.getByRole("button", { name: "Go to the latest" }).click();
  await expect(part(99_999)).toBeInViewport();
  await page.getByRole("searchbox").fill("part-000007");
  await expect(rowsOf(page)).toHaveText([/part-000007/]);

  const inAll = await fetched();
  console.log(`of 100,000 entries: ${atFirst} fetched at first, ${inAll} in all, ${heldRows} held, at most ${mostRows} rows in the page`);
  expect(atFirst).toBe(100);
  expect(inAll).toBeLessThan(3000);
  expect(heldRows).toBe(600);
  expect(mostRows).toBeLessThan(50);

  await page.goto(tenant.path("/audit"));
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  await shoot(page, "audit");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByLabel("Type").fill("key");
  await page.getByLabel("From").fill("2020-01-01T00:00");
  await shoot(page, "audit-filter");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(rowsOf(page).filter({ hasNotText: "Key created" })).toHaveCount(0);
  await expect(rowsOf(page).filter({ hasText: "auditor" }).first()).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Checkpoint" }).click();
  await expect(page.getByRole("dialog")).toContainText("Signature valid");
  await shoot(page, "checkpoint");
  const key = await saved(page, page.getByRole("button", { name: "Audit key", exact: true }));
  expect(await readFile(key, "utf8")).toBe((await auditor.cli(["audit", "key"])).stdout);
});

test("an export and a checkpoint from the console verify together", async ({ page, signIn }) => {
  const operator = await signIn("operator", "/audit");
  await page.getByRole("button", { name: "Checkpoint" }).click();
  const key = await saved(page, page.getByRole("button", { name: "Audit key", exact: true }));
  const checkpoint = await saved(page, page.getByRole("button", { name: "Download checkpoint" }));
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Export" }).click();
  const log = await saved(page, page.getByRole("dialog").getByRole("button", { name: "Export" }));
  expect(await operator.cli(["audit", "verify", log, "--key", key, "--since", checkpoint])).toMatchObject({ code: 0, stdout: expect.stringContaining("extends") });
});

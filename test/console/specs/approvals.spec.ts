import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { expect, expectAccessible, type Page, shoot, type Tenant, test, ticketsPolicy, ticketsSecret, upstream } from "../harness";

const small = { cpus: 0.5, memoryMib: 64 };

async function openSandbox(tenant: Tenant): Promise<string> {
  const [runner] = await Promise.all([tenant.as("runner"), tenant.storeSecret()]);
  return (await runner.post("/v1/sandboxes", { ...small, policy: ticketsPolicy, ttl: "600s" })).id;
}

function partsOf(page: Page) {
  const detail = page.getByRole("article", { name: "Approval" });
  const bar = detail.getByRole("group", { name: "Decision" });
  return {
    detail,
    bar,
    rows: page.getByRole("navigation", { name: "Inbox" }).getByRole("link"),
    body: detail.getByRole("group", { name: "Body" }),
    warnings: detail.getByRole("list", { name: "Warnings" }),
    reason: bar.getByLabel("Reason"),
    approve: bar.getByRole("button", { name: "Approve" }),
    deny: bar.getByRole("button", { name: "Deny" }),
  };
}

test("held writes appear live, and are decided by keyboard as they were shown", async ({ page, context, tenant, signIn }) => {
  const { detail, bar, rows, reason } = partsOf(page);
  await signIn("approver", "/approvals");
  await expect(page.getByText("Nothing is waiting")).toBeVisible();

  const sandboxId = await openSandbox(tenant);
  const first = await tenant.holdWrite({ sandboxId });
  await expect(detail).toContainText(`POST ${upstream}/v1/tickets`);
  for (const text of ['"title": "Refund order 1042"', "secret tickets has risk write", "runner@corp.example", "tickets:write"]) await expect(detail).toContainText(text);
  await expect(detail.getByRole("link", { name: "Trajectory" })).toHaveAttribute("href", tenant.path(`/tasks/${first.taskId}?approval=${first.approvalId}`));

  // An arrival moves nothing, and a reason stays with its approval.
  await reason.fill("Checked with finance");
  const second = await tenant.holdWrite({ sandboxId, method: "DELETE", path: "/v1/tickets/7" });
  await expect(rows).toHaveText([/POST/, /DELETE/]);
  await expect(page).toHaveURL(new RegExp(first.approvalId));
  await reason.press("Escape");

  // Nothing from here to the `k` may approve the second, which is denied below. First, a click as its button appears.
  await page.evaluate(() => {
    const find = () => [...document.querySelectorAll("button")].find((button) => button.textContent.startsWith("Approve"));
    const before = find();
    new MutationObserver((_, observer) => {
      if (!find() || find() === before) return;
      observer.disconnect();
      find()?.click();
      document.body.dataset.clicked = "early";
    }).observe(document.body, { childList: true, subtree: true });
  });
  await page.keyboard.press("j");
  await expect(page.locator("body")).toHaveAttribute("data-clicked", "early");
  await expect(detail).toContainText(`DELETE ${upstream}/v1/tickets/7`);
  await expect(reason).toHaveValue("");

  // A letter and Enter, typed into the wrong window, and keys that are held down.
  for (const key of ["a", "a", "Enter", "Control", "Enter"]) await page.keyboard.down(key);
  for (const key of ["a", "Enter", "Control"]) await page.keyboard.up(key);
  await expect(reason).toBeFocused();
  await expect(reason).toHaveValue("");
  await reason.fill("Why?");
  await reason.press("Escape");

  // The letters of a word. The events are made together, so that no load can come between their times.
  await page.evaluate(() => ["o", "a", "k"].map((key) => new KeyboardEvent("keydown", { key, bubbles: true })).forEach((event) => document.body.dispatchEvent(event)));
  await expect(reason).not.toBeFocused();
  await expect(page).toHaveURL(new RegExp(second.approvalId));
  await page.keyboard.press("k");
  await expect(reason).toHaveValue("Checked with finance");

  await page.keyboard.press("a");
  for (const key of ["Control+Enter", "Control+Enter"]) await page.keyboard.press(key);
  await expect(bar).toContainText("Sent once, and answered with 20");
  await expect(detail).toContainText("Checked with finance");
  await expect(rows).toHaveText([/POST.*Approved/, /DELETE.*write/]);

  await page.keyboard.press("n");
  await expect(reason).toHaveValue("Why?");
  await page.keyboard.press("d");
  await reason.fill("Close it, do not delete it");
  await page.keyboard.press("Control+Enter");
  await expect(bar).toContainText("Denied by approver@corp.example");
  const runner = await tenant.as("runner");
  const output = async () => (await runner.get(`/v1/runs/${second.runId}`)).stdout ?? "";
  await expect.poll(output).toContain("Close it, do not delete it");

  await test.step("a lost connection shows, and what arrived meanwhile appears", async () => {
    await context.setOffline(true);
    await expect(page.getByText("Connection lost")).toBeVisible();
    const third = await tenant.holdWrite({ sandboxId, method: "PUT", path: "/v1/tickets/8" });
    await expect(rows).toHaveCount(2);
    await context.setOffline(false);
    await expect(rows).toHaveText([/Approved/, /Denied/, /PUT/]);
    await expect(page.getByText("Connection lost")).toBeHidden();
    await expect(page).toHaveURL(new RegExp(second.approvalId));

    // Another approver is first, while this one's denial is on its way.
    await rows.last().click();
    await expect(detail).toContainText(`PUT ${upstream}/v1/tickets/8`);
    await reason.fill("Not this one");
    const other = await tenant.newKey("approver", { owner: "security@corp.example" });
    await page.route("**/glovebox.v1.ApprovalService/Deny", async (route) => {
      await other.post(`/v1/approvals/${third.approvalId}/approve`);
      await expect.poll(() => tenant.arrivals()).toHaveLength(2);
      await route.continue();
    });
    await bar.getByRole("button", { name: "Deny" }).click();
    await expect(bar).toContainText("Your denial did not count: security@corp.example approved it first.");
    await expect(bar).toContainText("Not this one");
  });

  await page.getByRole("button", { name: "Decided" }).click();
  await expect(rows).toHaveText([/PUT/, /DELETE/, /POST/]);
  expect(await tenant.arrivals()).toMatchObject([
    { method: "POST", path: "/v1/tickets", authorization: `Bearer ${ticketsSecret}`, body: '{"title": "Refund order 1042", "priority": "high"}' },
    { method: "PUT" },
  ]);
});

test("what an agent wrote stays text, and cannot hide", async ({ page, tenant, signIn }) => {
  const { detail, bar, rows, body, warnings, approve } = partsOf(page);
  const markup = "<img src=x onerror=alert(1)>";
  const json = `{"note":"${markup}","to":"a\u202Eb","id":12345678901234567890123,"amount":1,"x":"\\u200b","pad":"${" ".repeat(900)}","amount":9999}`;
  const sandboxId = await openSandbox(tenant);
  const { approvalId } = await tenant.holdWrite({ sandboxId, path: "/v1/<script>alert(1)</script>?to=%E2%80%AEmoc", headers: { "X-Note": `${markup}\u2066` }, body: json });
  await tenant.holdWrite({ sandboxId, body: `[${'"pad",\n'.repeat(10_000)}"the real order"]` });
  const runner = await tenant.as("runner");
  const packed = gzipSync('{"amount":5}').toString("base64");
  await runner.post("/v1/runs", { sandboxId, background: true, command: ["sh", "-c", `echo ${packed} | base64 -d | curl -s ${upstream}/v1/packed -H 'X-HTTP-Method-Override: DELETE' -H 'Content-Encoding: gzip' --data-binary @-`] });

  await signIn("auditor", `/approvals/${approvalId}`);
  await expect(detail).toContainText("/v1/<script>alert(1)</script>?to=%E2%80%AEmoc");
  await expect(detail.getByRole("group", { name: "Headers" })).toContainText(`${markup}U+2066`);
  await expect(detail.getByRole("group", { name: "Request" }).locator("mark")).toHaveText(["U+202E"]);
  for (const text of [markup, '"id": 12345678901234567890123', '"amount": 1,', '"amount": 9999', '"x": "\\u200b"']) await expect(body).toContainText(text);
  await expect(body.locator("mark")).toHaveText(["U+202E", "900 spaces"]);
  await expect(warnings.getByRole("listitem")).toHaveText([/“amount” more than once/, /^4 invisible .* in the URL, the headers and the body/, /blank space in the body/]);
  await expect(page.locator("main img, main script")).toHaveCount(0);
  await expect(bar).toContainText("you can see this but not decide it");
  await expect(approve).toHaveCount(0);
  await expectAccessible(page);
  await shoot(page, "hostile");
  await body.getByRole("button", { name: "Raw" }).click();
  await expect(body).toContainText('"id":12345678901234567890123,"amount":1,');

  await rows.nth(1).click();
  await expect(warnings).toContainText("Only the first 64 KiB of the body is shown. Approving sends all 68.4 KiB.");
  await expect(body).toContainText("is out of view");
  await shoot(page, "long");
  await body.getByRole("button", { name: "Read all" }).click();
  await body.getByRole("button", { name: "Next part" }).click();
  await expect(body).toContainText("the real order");
  await expect(warnings).toHaveText(/^The JSON in the body is too long/);

  await rows.nth(2).click();
  await expect(body).toContainText("compressed");
  await expect(body).toContainText('"amount": 5');
  await expect(rows.nth(2)).toContainText("POST (as DELETE)");
  await expect(warnings).toHaveText("The request overrides its method: the server may treat it as DELETE.");
  const [download] = await Promise.all([page.waitForEvent("download"), body.getByRole("button", { name: "Download" }).click()]);
  expect((await readFile(await download.path())).toString("base64")).toBe(packed);
});

test("a push shows its refs, and a tool call waits for two people", async ({ page, tenant, signIn }) => {
  const { detail, bar, rows, warnings, reason, approve } = partsOf(page);
  const [admin, runner, sandboxId] = await Promise.all([tenant.as("admin"), tenant.as("runner"), openSandbox(tenant)]);
  const command = `${"a".repeat(40)} ${"0".repeat(40)} refs/heads/main`;
  const push = await tenant.holdWrite({ sandboxId, path: "/team/app.git/git-receive-pack", headers: { "Content-Type": "application/x-git-receive-pack-request" }, body: `${(command.length + 4).toString(16).padStart(4, "0")}${command}0000` });
  const manifest = {
    name: "tickets.close",
    version: "1.0.0",
    family: "tickets",
    description: "Closes a ticket.",
    risk: "deploy",
    input: { type: "object", properties: { id: { type: "integer" } }, required: ["id"], additionalProperties: false },
    output: { type: "object" },
    http: { method: "POST", url: `${upstream}/v1/tickets/\${arg:id}/close` },
  };
  const packs = "/glovebox.tools.v1.PackService";
  await admin.put("/v1/rules", { rules: "two_approvers: [deploy]" });
  const { digest } = await admin.post(`${packs}/AddPack`, { files: [{ path: "pack.yaml", content: btoa(JSON.stringify(manifest)) }] });
  await admin.post(`${packs}/ApprovePack`, { name: manifest.name, digest });
  await runner.post(`${packs}/CallPack`, { name: manifest.name, arguments: { id: 7 }, wait: "0.001s" });

  await signIn("approver", "/approvals");
  await expect(detail.getByRole("group", { name: "Pushes" })).toContainText("Deleterefs/heads/main");
  await expect(warnings).toHaveText("This push deletes 1 ref.");
  await shoot(page, "push");

  // It is decided under somebody who is typing. Their next letters must not open and approve another.
  await reason.fill("Wrong bra");
  await admin.post(`/v1/approvals/${push.approvalId}/deny`);
  await expect(bar).toContainText("This stopped waiting while you were typing");
  await page.keyboard.type("nch name");
  await page.keyboard.press("Control+Enter");
  await expect(reason).toHaveValue("Wrong branch name");
  await expect(page).toHaveURL(new RegExp(push.approvalId));
  await shoot(page, "overtaken");

  await rows.last().click();
  await expect(detail.getByRole("group", { name: "Effect" })).toContainText(`POST ${upstream}/v1/tickets/7/close`);
  await expect(detail.getByRole("group", { name: "Arguments" })).toContainText('"id": 7');
  await approve.click();
  await expect(detail).toContainText("1 of 2 approvers");
  await expect(bar).toContainText("You have approved this. It needs a second person.");
  await expect(approve).toBeDisabled();
  await shoot(page, "call");

  await admin.post(`/v1/approvals/${page.url().split("/").at(-1) ?? ""}/approve`);
  await expect(bar).toContainText("Approved by approver@corp.example and admin@corp.example");
  await page.goto(tenant.path("/approvals?state=approved"));
  await expect(rows).toHaveText([/tickets.close.*Approved/]);
  await bar.getByRole("button", { name: "Withdraw" }).click();
  await expect(bar).toContainText("its approval was withdrawn");
  await expect(rows).toHaveText([/tickets.close.*Denied/]);

  // A stop voids a grant that has not been used.
  await runner.post(`${packs}/CallPack`, { name: manifest.name, arguments: { id: 8 }, wait: "0.001s" });
  const [{ id }] = await admin.list("/v1/approvals?state=pending");
  for (const approver of [admin, await tenant.as("approver")]) await approver.post(`/v1/approvals/${id}/approve`);
  await tenant.stop();
  await page.goto(tenant.path(`/approvals/${id}`));
  await expect(bar).toContainText(/Void.*It did not happen/);
  expect(await tenant.arrivals()).toEqual([]);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("the buttons are at the thumb, and say who may not use them", async ({ page, tenant, signIn }) => {
    const { detail, bar, rows, approve, deny } = partsOf(page);
    const admin = await tenant.as("admin");
    const sandboxId = await openSandbox(tenant);
    await tenant.holdWrite({ sandboxId, path: "/v1/broken", body: JSON.stringify({ lines: Array.from({ length: 40 }, (_, line) => line) }) });
    await tenant.holdWrite({ sandboxId, path: "/v1/second" });
    await admin.post("/v1/runs", { ...small, background: true, command: ["echo", "release"], policy: `risk: [write]\n${ticketsPolicy}` });

    await signIn("admin", "/approvals");
    await expect(rows).toHaveCount(3);
    await expect(detail).toBeHidden();
    await rows.first().tap();
    await expect(rows).toHaveCount(0);
    await expect(approve).toBeInViewport({ ratio: 1 });
    await expect(approve).toBeEnabled();
    const box = (await approve.boundingBox()) ?? { x: 0, y: 0, width: 0, height: 0 };
    expect(box.y).toBeGreaterThan(744);
    expect(box.height).toBeGreaterThanOrEqual(44);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    await expectAccessible(page);

    // The second tap of two decides nothing more.
    for (const x of [box.x + 10, box.x + 12]) await page.touchscreen.tap(x, box.y + 10);
    await expect.poll(() => tenant.arrivals()).toMatchObject([{ path: "/v1/broken" }]);
    await detail.getByRole("link", { name: "Inbox" }).tap();
    await expect(rows).toHaveText([/Unknown/, /second.*write/, /echo release.*write/]);

    await rows.last().tap();
    await expect(detail.getByRole("group", { name: "Policy" })).toContainText("risk: [write]");
    await expect(bar).toContainText("This is your own request");
    await expect(approve).toBeDisabled();
    await deny.tap();
    await expect(bar).toContainText("Denied by admin@corp.example");
  });
});

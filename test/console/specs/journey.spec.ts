import { readFile, writeFile } from "node:fs/promises";
import { button, expect, type Page, saved, test, ticketsPolicy, ticketsSecret, upstream } from "../harness";

const section = (page: Page, name: string) => page.getByRole("navigation", { name: "Main" }).getByRole("link", { name });

test("a write typed in a new sandbox is approved by another member, arrives once, and has a receipt that verifies", async ({ page, tenant, signInByProvider, newPage }) => {
  const admin = await tenant.as("admin");
  const [engineer, reviewer] = [`engineer@${tenant.name}.example`, `reviewer@${tenant.name}.example`];
  const [engineers, reviewers] = [`${tenant.name}-engineers`, `${tenant.name}-reviewers`];
  await Promise.all([
    tenant.storeSecret(),
    admin.put("/v1/policies/tickets", { policy: ticketsPolicy }),
    admin.put("/v1/groups", { name: engineers, role: "admin" }),
    admin.put("/v1/groups", { name: reviewers, role: "approver" }),
  ]);
  const body = '{"title": "Refund order 1042"}';
  const screen = page.locator(".xterm-rows");
  const enter = async (line: string) => {
    await page.getByLabel("Terminal input").focus();
    await page.keyboard.insertText(line);
    await page.keyboard.press("Enter");
  };

  const theirs = await newPage();
  await Promise.all([signInByProvider(engineer, [engineers], "/sandboxes"), signInByProvider(reviewer, [reviewers], "/approvals", theirs)]);
  await expect(theirs.getByText("Nothing is waiting")).toBeVisible();

  await test.step("the engineer creates a sandbox, and types a write that is held", async () => {
    await button(page, "New sandbox").first().click();
    await page.getByLabel("Policy").selectOption("tickets");
    await page.getByLabel("CPUs").fill("0.5");
    await page.getByLabel("Memory, MiB").fill("64");
    await button(page, "Create sandbox").click();
    await expect(screen).toContainText("$");
    await enter(`curl -sS ${upstream}/v1/tickets --json '${body}'`);
    await expect(section(page, "Approvals")).toContainText("1 pending");
  });

  await test.step("the reviewer sees the exact request, and lets it out", async () => {
    const approval = theirs.getByRole("article", { name: "Approval" });
    for (const text of [`POST ${upstream}/v1/tickets`, '"title": "Refund order 1042"', engineer]) await expect(approval).toContainText(text);
    expect(await tenant.arrivals()).toEqual([]);
    await approval.getByLabel("Reason").fill("Checked with finance");
    await approval.getByRole("button", { name: "Approve" }).click();
    await expect(approval).toContainText("Sent once, and answered with 201");
    await expect(screen).toContainText(/\{"ticket": ?1\}/);
    // A run has a receipt once it has ended.
    await enter("exit");
    await expect(page.getByText("The shell exited with code 0.")).toBeVisible();
  });

  await test.step("the engineer finds it on the timeline, and its receipt verifies", async () => {
    const rows = page.getByRole("listbox", { name: "Timeline" }).getByRole("option");
    await page.getByRole("link", { name: "Trajectory" }).click();
    await expect(rows.filter({ hasText: "Exited with code 0" })).toBeVisible();
    await page.getByRole("searchbox").fill("/v1/tickets");
    await expect(rows.filter({ hasNotText: "/v1/tickets" })).toHaveCount(0);
    for (const text of ["Held for approval", reviewer, "answered 201"]) await expect(rows.filter({ hasText: text })).toHaveCount(1);
    await page.getByRole("searchbox").clear();
    await rows.filter({ hasText: "Exited with code 0" }).click();
    const receipt = await saved(button(page, "Download receipt"));
    const key = await saved(button(page, "Audit key"));
    const verify = () => admin.cli(["audit", "verify", receipt, "--key", key]);
    expect(await verify()).toMatchObject({ code: 0, stdout: expect.stringContaining("the receipt of run_") });

    const text = await readFile(receipt, "utf8");
    expect(JSON.parse(text)).toMatchObject({ approvals: [{ id: theirs.url().split("/").at(-1), state: "approved" }] });
    await writeFile(receipt, text.replace('"state": "approved"', '"state": "denied"'));
    expect((await verify()).code, "a receipt whose decision was changed").not.toBe(0);
  });

  expect(await tenant.arrivals()).toEqual([{ method: "POST", path: "/v1/tickets", authorization: `Bearer ${ticketsSecret}`, body }]);
});

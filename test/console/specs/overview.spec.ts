import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { expect, expectAccessible, operator, type Page, shoot, test, variable } from "../harness";

const figure = (page: Page, label: string) => page.getByRole("main").getByRole("link", { name: label, exact: true }).locator("../..");
const lines = (page: Page, name: string) => page.getByRole("list", { name }).getByRole("listitem");
const panels = (page: Page) => page.getByRole("main").getByRole("heading", { level: 2 });

test("a new tenant gets a first run, and snippets that work", async ({ page, tenant, signIn }) => {
  await operator.patch(`/v1/tenants/${tenant.name}`, { settings: { defaultIsolation: "microvm" } });
  const runner = await signIn("runner");
  await page.getByRole("button", { name: "Run in a sandbox" }).click();
  await expect(page.getByRole("alert")).toContainText("microvm");
  await shoot(page, "quickstart-refused");
  await page.getByRole("button", { name: "Run with process isolation" }).click();
  await expect(page.getByRole("log", { name: "Output" })).toHaveText("Hello from a sandbox: 42");
  await expectAccessible(page);
  await shoot(page, "quickstart");

  for (const client of ["CLI", "curl"]) {
    await page.getByRole("button", { name: client, exact: true }).click();
    await expect(page.getByRole("button", { name: client, pressed: true })).toBeVisible();
    const script = (await page.getByRole("main").locator("pre").allTextContents()).join("\n").replace("YOUR_KEY", runner.key);
    const env = { PATH: `${dirname(variable("GLOVEBOX_TEST_PROGRAM"))}:${variable("PATH")}` };
    expect((await promisify(execFile)("sh", ["-ec", script], { env })).stdout, script).toMatch(/^42\n$|"stdout": ?"42\\n"/);
  }
  await page.getByRole("button", { name: "MCP" }).click();
  await expect(page.getByRole("main").locator("pre")).toContainText(`"${variable("GLOVEBOX_TOOLS_URL")}/mcp"`);

  await page.getByRole("link", { name: "Go to overview" }).click();
  await expect(panels(page)).toHaveText(["Waiting for approval", "Recent runs", "Live sandboxes", "Daily cost"]);
  await expect(lines(page, "Recent runs")).toHaveCount(3);
  await shoot(page, "overview-runner");
  await page.getByRole("link", { name: "Quickstart" }).click();
  await expect(page.getByRole("heading", { name: "Connect your agent" })).toBeVisible();
});

test("the overview follows a tenant's work, for each role", async ({ page, tenant, signIn }) => {
  const [admin, runner] = await Promise.all([signIn("admin"), tenant.as("runner")]);
  await expect(page.getByText(`Nothing has run in ${tenant.name} yet`)).toBeVisible();

  const { approvalId, sandboxId, taskId } = await tenant.holdWrite();
  await expect(lines(page, "Waiting for approval")).toHaveText([/POST .*\/v1\/tickets.*\d+[hms]/]);
  await expect(lines(page, "Waiting for approval").getByRole("link")).toHaveAttribute("href", tenant.path(`/approvals/${approvalId}`));
  await expect(lines(page, "Live sandboxes").getByRole("link")).toHaveAttribute("href", tenant.path(`/sandboxes/${sandboxId}`));
  await expect(figure(page, "Pending approvals")).toContainText("1Next expires in");

  const named = await runner.post("/v1/sandboxes", { taskId, cpus: 0.5, memoryMib: 64, metadata: { name: "debug-checkout" } });
  await expect(lines(page, "Live sandboxes").first()).toContainText("debug-checkout");

  const denied = "https://files.example/report";
  await runner.post("/v1/runs", { taskId, cpus: 0.5, memoryMib: 64, command: ["curl", "-s", denied, denied] });
  await expect(lines(page, "Recent denials")).toHaveText([/GET files\.example\/report.*×2/]);
  await expect(figure(page, "Denials in 24 hours")).toContainText(/2\s*1 host, 1 task/);
  const [entry] = await admin.list<{ number: string }>("/v1/audit/entries?type=egress.denied&newestFirst=true");
  await expect(lines(page, "Recent denials").getByRole("link")).toHaveAttribute("href", tenant.path(`/tasks/${taskId}?entry=${entry?.number}`));
  await expectAccessible(page);
  await shoot(page, "overview-admin");

  // No policy would let out what a person has denied.
  const refused = await tenant.holdWrite({ sandboxId: named.id, method: "DELETE" });
  await admin.post(`/v1/approvals/${refused.approvalId}/deny`);
  await expect(lines(page, "Recent denials")).toHaveText([/api\.tickets\.example/, /files\.example/]);
  await expect(lines(page, "Recent denials").getByRole("button")).toHaveCount(1);
  await lines(page, "Recent denials").getByRole("button", { name: "Allow" }).click();
  await expect(page.getByRole("dialog")).toContainText("files.example");

  await signIn("approver");
  await expect(lines(page, "Waiting for approval")).toHaveCount(1);
  await expect(panels(page)).toHaveText(["Waiting for approval", "Recent runs", "Live sandboxes"]);
  await shoot(page, "overview-approver");

  await operator.patch(`/v1/tenants/${tenant.name}`, { settings: { budget: "0" } });
  await expect(page.getByRole("alert")).toContainText("this month's budget is spent");
  await expect(page.getByText("No sandbox is live")).toBeVisible();
  await tenant.stop();
  await expect(page.getByRole("alert").first()).toContainText("This tenant is stopped");
  await expect(figure(page, "Pending approvals")).toContainText("Nothing is waiting");
  await shoot(page, "overview-stopped");
});

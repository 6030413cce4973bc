import { Api, expect, expectAccessible, operator, shoot, test } from "../harness";

test.describe.configure({ mode: "default" });

const small = { cpus: 0.5, memoryMib: 64, ttl: "3600s" };

interface Stored {
  stoppedAt?: string;
  settings: Record<string, unknown>;
}

test("an operator cordons a host, drains it and puts it back", async ({ page, tenant, signIn }) => {
  const runner = await tenant.as("runner");
  const [brief, lasting] = await Promise.all([runner.post("/v1/sandboxes", small), runner.post("/v1/sandboxes", small)]);
  const [host] = await operator.list("/v1/hosts");
  const [button, dialog] = [(name: string) => page.getByRole("button", { name, exact: true }), page.getByRole("dialog")];

  await signIn("operator", "/hosts");
  await expect(page.getByRole("row", { name: host.id })).toContainText("In service");
  await expect(page.getByText("Healthy", { exact: true })).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "hosts");
  await page.getByRole("link", { name: "retired" }).click();
  await expect(page.getByText("It sends no heartbeat")).toBeVisible();
  await shoot(page, "down");
  await button("Uncordon").click();
  await page.getByRole("link", { name: "All hosts" }).click();
  await expect(page.getByRole("link", { name: "retired" })).toHaveCount(0);

  await page.getByRole("link", { name: host.id }).click();
  await expect(page.getByRole("table", { name: "Warm pools" })).toContainText("process");
  await expect(page.getByText("Its snapshots hold no memory")).toHaveCount(2);
  await shoot(page, "host", { fullPage: true });

  await button("Cordon").click();
  await expect(dialog).toContainText("No other host is in service");
  await dialog.getByLabel("Comment").fill("Kernel <b>upgrade</b>");
  await button("Cordon host").click();
  await expect(page.getByText("Kernel <b>upgrade</b>")).toBeVisible();
  await expect(page.getByText("Nothing is kept warm")).toBeVisible();
  await expect(runner.post("/v1/sandboxes", small)).rejects.toThrow("no host takes this sandbox now");

  await button("Drain").click();
  await dialog.getByLabel("Kill what cannot move").selectOption("In 1 hour");
  await shoot(page, "drain");
  await button("Drain host").click();
  await expect(page.getByText("2 sandboxes cannot be moved, and will be killed in")).toBeVisible();
  await runner.delete(`/v1/sandboxes/${brief.id}`);
  await expect(page.getByText("1 sandbox cannot be moved")).toBeVisible();
  await expect(page.getByRole("meter", { name: "Drain progress" })).toHaveAttribute("aria-valuenow", "50");
  await expectAccessible(page);
  await shoot(page, "draining");
  expect(await runner.get(`/v1/sandboxes/${lasting.id}`)).toMatchObject({ state: "running" });

  await button("Change deadline").click();
  await dialog.getByLabel("Kill what cannot move").selectOption("At once");
  await button("Drain and kill 1 sandbox").click();
  await expect(page.getByText("It holds nothing, and can be stopped.")).toBeVisible();
  expect(await runner.get(`/v1/sandboxes/${lasting.id}`)).toMatchObject({ ending: "killed" });

  await button("Uncordon").click();
  await expect(button("Cordon")).toBeVisible();
  await expect(() => runner.post("/v1/sandboxes", small)).toPass();
});

test("a tenant is made, run by its admin, stopped and deleted", async ({ page, signIn }) => {
  const [button, dialog] = [(name: string) => page.getByRole("button", { name, exact: true }), page.getByRole("dialog")];
  const stored = () => operator.get<Stored>("/v1/tenants/support");

  await signIn("operator", "/tenants");
  await button("New tenant").click();
  await dialog.getByLabel("Name").fill("default");
  await dialog.getByLabel("Least isolation").selectOption("process");
  await dialog.getByLabel("Monthly budget").fill("250");
  await button("Create tenant").click();
  await expect(dialog.getByRole("alert")).toContainText("default is taken");
  await shoot(page, "new-tenant");
  await dialog.getByLabel("Name").fill("support");
  await button("Create tenant").click();
  await dialog.getByLabel("Owner").fill("admin@corp.example");
  await button("Create key").click();
  const admin = new Api((await dialog.getByRole("group", { name: "The key" }).textContent()) ?? "");
  await shoot(page, "first-key");
  await button("Done").click();
  await expect(page).toHaveURL(/\/tenants\/support$/);
  await expect(page.getByText(admin.key)).toHaveCount(0);
  const sandbox = await admin.post("/v1/sandboxes", { ...small, isolation: "process" });

  await button("Add admin").click();
  await button("By single sign-on").click();
  await dialog.getByLabel("Group").fill("support-admins");
  await button("Map group").click();
  await expect(dialog).toBeHidden();
  expect(await admin.list("/v1/groups")).toMatchObject([{ name: "support-admins", role: "admin" }]);

  // A refusal loses nothing that was typed, and a save sends only that.
  const ceiling = page.getByRole("textbox", { name: "Ceiling" });
  await page.getByLabel("Time to live").fill("soon");
  await expect(button("Save")).toBeDisabled();
  await page.getByLabel("Time to live").fill("90m");
  await ceiling.fill("egress:\n  alow: []");
  await button("Save").click();
  await expect(page.getByRole("list", { name: "Errors" })).toContainText("Line 2");
  await expectAccessible(page);
  await shoot(page, "tenant", { fullPage: true });
  await ceiling.fill("egress:\n  presets: [pip]");
  await operator.patch("/v1/tenants/support", { settings: { maxSandboxes: 7 } });
  await button("Save").click();
  await expect(button("Save")).toBeHidden();
  expect((await stored()).settings).toMatchObject({ maxTtl: "5400s", ceiling: "egress:\n  presets: [pip]", maxSandboxes: 7, budget: "250" });

  await signIn(admin, "/../support/settings");
  await expect(page.getByLabel("Live sandboxes", { exact: true })).not.toBeEditable();
  await expect(page.getByRole("link", { name: "Hosts" })).toHaveCount(0);
  await page.getByLabel("Risky writes per hour").fill("12");
  await shoot(page, "settings");
  await button("Save").click();
  await expect.poll(async () => (await stored()).settings.keyWritesPerHour).toBe(12);

  await page.getByRole("link", { name: "Webhooks" }).click();
  await button("Add webhook").click();
  await page.getByLabel("URL").fill("https://hooks.example/glovebox");
  await page.getByLabel("Events").fill("write.unknown"); // Nothing here causes it, so nothing is posted.
  await shoot(page, "new-webhook");
  await button("Add").click();
  await expect(page.getByRole("group", { name: "The signing secret" })).toContainText("whsec_");
  await button("Done").click();
  await expect(page.getByRole("table", { name: "Webhooks" })).toContainText("write.unknown");
  await expectAccessible(page);
  await shoot(page, "webhooks");
  await button("Delete webhook").click();
  await button("Delete").click();
  await expect(page.getByText("No webhooks")).toBeVisible();

  await page.getByRole("link", { name: "General" }).click();
  await button("Stop tenant").click();
  await button("Stop all work").click();
  await expect(dialog).toBeHidden();
  await expect(button("Resume tenant")).toBeVisible();
  await expectAccessible(page);
  expect(await admin.get(`/v1/sandboxes/${sandbox.id}`)).toMatchObject({ ending: "killed" });

  await signIn("operator", "/tenants");
  await expect(page.getByRole("row", { name: "support" })).toContainText("Stopped");
  await expectAccessible(page);
  await shoot(page, "tenants");
  await page.getByRole("link", { name: "support" }).click();
  await button("Resume tenant").click();
  await expect.poll(async () => (await stored()).stoppedAt).toBeFalsy();

  await button("Delete tenant").click();
  await expect(button("Delete for good")).toBeDisabled();
  await dialog.getByLabel("Type support to confirm").fill("support");
  await button("Delete for good").click();
  await expect(page.getByText("support is deleted.")).toBeVisible();
  await expect(admin.get("/v1/sandboxes")).rejects.toThrow("401");
});

import { button, expect, expectAccessible, shoot, test, upstream } from "../harness";

const triage = `# Reads tickets, and files new ones with approval.
egress:
  allow:
    - host: api.tickets.example
      methods: [GET, POST]
      paths: ["/v1/tickets/**"]
      token_scope: "tickets:write"
  deny:
    - {host: api.tickets.example, paths: ["/v1/tickets/*/export"], reason: no bulk exports}
limits:
  writes: 20
`;

test("an admin writes and tests a policy, and no edit is lost", async ({ page, tenant, signIn }) => {
  await tenant.storeSecret();
  const admin = await signIn("admin", "/policies");
  const stored = async () => (await admin.get<{ policy: string }>("/v1/policies/triage")).policy;
  await expect(page.getByText("No stored policies")).toBeVisible();
  await shoot(page, "policies-empty");
  await page.getByRole("link", { name: "Read one API" }).click();

  const editor = page.getByRole("textbox", { name: "Policy" });
  await editor.fill(triage.replace("methods", "metods"));
  const fault = page.getByRole("list", { name: "Errors" }).getByRole("button", { name: /Line 5.*the nearest is "methods"/ });
  await fault.click();
  await expect(button(page, "Save as…")).toBeDisabled();
  await expectAccessible(page);
  await shoot(page, "policy-errors");
  await editor.press("Delete");
  await page.keyboard.press("Delete");
  await page.keyboard.press("Delete");
  await page.keyboard.insertText("meth");
  await expect(page.getByText("Valid", { exact: true })).toBeVisible();
  await page.keyboard.press("Tab");
  await expect(editor).not.toBeFocused();
  await button(page, "Save as…").click();
  await page.getByLabel("Name").fill("triage");
  await button(page, "Save policy").click();
  await expect(page.getByRole("heading", { name: "triage" })).toBeVisible();
  expect(await stored()).toBe(triage);

  const url = page.getByRole("textbox", { name: "URL" });
  await url.fill("api.tickets.example/v1/tickets/7/%65xport");
  await expect(page.getByText("No bulk exports.", { exact: true })).toBeVisible();
  await expect(button(page, "Policy, line 9")).toBeVisible();
  await page.getByLabel("Method").selectOption("POST");
  await url.fill("https://api.tickets.example/v1/tickets");
  await expect(page.getByText("Held at the gate")).toBeVisible();
  await shoot(page, "policy-held");
  await url.fill("https://api.tickets.example/v1/*");
  await expect(page.getByRole("group", { name: "The rule that would allow it" })).toContainText('paths: ["/v1/%2A"]');
  await shoot(page, "policy-denied");
  await button(page, "Add this rule").click();
  await expect(page.getByText("The rule on line 8 allows it.")).toBeVisible();

  await page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("link").click();
  await expect(page.getByRole("row", { name: /triage.*Unsaved/ })).toBeVisible();
  await shoot(page, "policies");
  await admin.put("/v1/policies/triage", { policy: triage.replace("writes: 20", "writes: 5") });
  await page.getByRole("link", { name: "triage" }).click();
  await button(page, "Review").click();
  await expect(page.getByRole("group", { name: "Their changes" })).toContainText("writes: 5");
  await shoot(page, "policy-conflict");
  await button(page, "Keep both").click();
  await editor.press("ControlOrMeta+s");
  await expect.poll(stored).toMatch(/%2A[^]*writes: 5/);
  await expect(page.getByText("Unsaved")).toBeHidden();

  await button(page, "Delete").click();
  await button(page, "Delete policy").click();
  await expect(page.getByText("No stored policies")).toBeVisible();

  await page.getByRole("link", { name: "Rego" }).click();
  const rego = page.getByRole("textbox", { name: "Rego" });
  await rego.fill('package glovebox.tenant\n\ndeny contains "no" if input.hots == "a"\n');
  await expect(page.getByRole("button", { name: /Line 3.*hots/ })).toBeVisible();
  await shoot(page, "policies-rego");
  await page.getByRole("link", { name: "Standing rules" }).click();
  await button(page, "Insert an example").click();
  await button(page, "Save…").click();
  await expect(page.getByRole("group", { name: "Your changes" })).toContainText("small-charges");
  await shoot(page, "policies-rules");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await admin.get<{ rules: string }>("/v1/rules")).rules).toContain("small-charges");
});

test("a runner sees what would allow a denial, and an admin names and allows a labelled task's", async ({ page, tenant, signIn }) => {
  const [admin, runner] = await Promise.all([tenant.as("admin"), tenant.as("runner"), tenant.storeSecret()]);
  await admin.put("/v1/policies/triage", { policy: triage });
  const sandbox = await runner.post<{ id: string; taskId: string }>("/v1/sandboxes", { policyName: "triage", cpus: 0.5, memoryMib: 64 });
  const path = "/v1/users/*<img>";
  const command = ["curl", "-sg", upstream + path];
  const ask = () => runner.post<{ id: string }>("/v1/runs", { sandboxId: sandbox.id, command });
  const denial = `/sandboxes/${sandbox.id}/runs?run=${(await ask()).id}`;
  const dialog = page.getByRole("dialog", { name: "Allow this request" });

  await signIn(runner, denial);
  await button(page, "What would allow it").click();
  await expect(dialog).toContainText('Added:     - {host: api.tickets.example, methods: [GET], paths: ["/v1/users/%2A<img>"]}');
  await expect(button(page, "Copy policy")).toBeVisible();
  await expect(button(page, "Apply to task")).toHaveCount(0);
  await shoot(page, "allow-denied");
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Policies", exact: true }).click();
  await page.getByRole("link", { name: "triage", exact: true }).click();
  await page.getByRole("textbox", { name: "URL" }).fill("other.example");
  await expect(page.getByRole("textbox", { name: "Policy" })).not.toBeEditable();
  await expect(page.getByRole("button", { name: /^(Save|Delete)/ })).toHaveCount(0);
  await page.getByRole("link", { name: "Tenant's ceiling" }).click();
  await expect(page.getByRole("textbox", { name: "Ceiling" })).toContainText("api.tickets.example");
  await expect(page.getByRole("link", { name: "Standing rules" })).toHaveCount(0);
  await shoot(page, "policies-ceiling");

  await runner.post("/v1/runs", { taskId: sandbox.taskId, command, inputs: [{ name: "sales", label: "confidential" }], cpus: 0.5, memoryMib: 64 });
  await signIn(admin, `/tasks/${sandbox.taskId}?kind=denials`);
  await page.getByRole("option", { name: /Blocked/ }).filter({ hasNotText: "/v1/users" }).click();
  await button(page, "Allow this…").click();
  await expect(dialog).toContainText("paths: [/], accepts: [confidential]");
  await expect(button(page, "Apply to task")).toBeDisabled();
  await dialog.getByLabel("Path").fill(path);
  await expect(dialog).toContainText('paths: ["/v1/users/%2A<img>"], accepts: [confidential]');
  await expectAccessible(page);
  await button(page, "Apply to task").click();
  await expect(dialog).toBeHidden();
  await ask();
  expect(await tenant.arrivals()).toMatchObject([{ method: "GET", authorization: "" }]);

  await page.goto(tenant.path(`/sandboxes/${sandbox.id}/policy`));
  const rules = page.getByRole("list", { name: "Allowed" }).getByRole("listitem");
  await expect(rules).toContainText([/No effect.*tickets:write.*label confidential/, "/v1/users/"]);
  await expectAccessible(page);
  await shoot(page, "effective-policy", { fullPage: true });
});

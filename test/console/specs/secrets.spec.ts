import { expect, expectAccessible, shoot, test, ticketsPolicy, upstream } from "../harness";

test("a secret goes in, is used, and never comes back", async ({ page, tenant, signIn }) => {
  const admin = await signIn("admin", "/secrets");
  const dialog = page.getByRole("dialog");
  const value = "tk-typed-into-the-console";
  const fill = async (fields: Record<string, string>) => {
    for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(text);
  };
  const submit = () => dialog.getByRole("button", { name: /^(Add|Replace|Delete) secret/ }).click();
  const add = () => page.getByRole("button", { name: "Add secret" }).click();
  const kept = () => page.evaluate(() => JSON.stringify([document.documentElement.outerHTML, { ...localStorage }, { ...sessionStorage }, location.href]));
  await expect(page.getByText("No secrets for packs")).toBeVisible();
  await shoot(page, "secrets-empty");

  await add();
  await fill({ Name: "tickets", Value: value, Hosts: "192.0.2.1", Scope: "tickets:write" });
  await dialog.getByLabel("Risk").selectOption("read");
  await submit();
  await expect(dialog.getByRole("alert")).toContainText("IP address");
  expect(await kept()).not.toContain(value);
  await expectAccessible(page);
  await shoot(page, "secret-add");
  await fill({ Hosts: "api.tickets.example" });
  await submit();
  await expect(page.getByRole("row", { name: /tickets:write/ })).toBeVisible();
  expect(await kept()).not.toContain(value);

  await page.getByRole("button", { name: "Replace tickets" }).click();
  await expect(dialog.getByLabel("Value")).toHaveValue("");
  await fill({ Value: `${value}-2` });
  await submit();
  await expect(dialog).toBeHidden();
  await admin.post("/v1/runs", { command: ["curl", "-s", upstream], policy: ticketsPolicy, cpus: 0.5, memoryMib: 64 });
  expect(await tenant.arrivals()).toMatchObject([{ authorization: `Bearer ${value}-2` }]);

  await add();
  await dialog.getByLabel("Kind").selectOption("aws");
  await fill({ Name: "tickets", "Secret access key": value, "Access key id": "AKEXAMPLE", Region: "eu-west-1", Service: "s3", Hosts: "*.s3.example" });
  await submit();
  await expect(dialog.getByRole("alert")).toContainText("A secret named tickets exists");
  await fill({ Name: "reports" });
  await submit();
  await expect(dialog).toBeHidden();
  expect(await admin.get("/v1/secrets/reports")).toMatchObject({ kind: "aws", scope: "reports", aws: { region: "eu-west-1" } });

  await add();
  await dialog.getByLabel("Used by").selectOption("tools");
  await fill({ Name: "chat", Value: value, Hosts: "chat.example" });
  await submit();
  const forPacks = page.getByRole("table", { name: "For connector packs" });
  await expect(forPacks).toContainText("chat.example");
  await shoot(page, "secrets");
  await page.getByRole("button", { name: "Delete chat" }).click();
  await fill({ "Type chat to confirm": "chat" });
  await submit();
  await expect(forPacks).toBeHidden();
});

import { button, expect, expectAccessible, shoot, test } from "../harness";

test("an admin maps a group, and blocks and unblocks its member", async ({ page, tenant, signIn, signInByProvider, newPage }) => {
  const confirm = (name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click();
  const [group, email] = [`${tenant.name}-on-call`, `on-call@${tenant.name}.example`];
  await signIn("admin", "/members");
  await expect(page.getByText("Nobody has signed in yet")).toBeVisible();
  await button(page, "Map group").click();
  await page.getByLabel("Group", { exact: true }).fill(group);
  await page.getByLabel("Cleared for").fill("pii");
  await shoot(page, "group-new");
  await confirm("Map group");
  await expect(page.getByRole("table", { name: "Groups" })).toContainText(/Approver.*pii/);
  await button(page, "Map group").first().click();
  await page.getByLabel("Group", { exact: true }).fill(group);
  await expect(page.getByText("This group has a role")).toBeVisible();
  await confirm("Cancel");

  const theirs = await newPage();
  await signInByProvider(email, [group], "/approvals", theirs);
  const person = page.getByRole("table", { name: "People" }).getByRole("row").filter({ hasText: email });
  await expect(person).toContainText("Approver");
  await expectAccessible(page);
  await shoot(page, "members");
  await button(page, `Change ${group}`).click();
  await page.getByRole("radio", { name: /^Auditor/ }).check();
  await confirm("Save");
  await expect(person).toContainText("Auditor");

  await button(page, "Block").click();
  await confirm("Block member");
  await expect(person).toContainText("Blocked");
  await expect(theirs.getByText("You have been signed out")).toBeVisible();
  await button(page, "Unblock").click();
  await expect(button(page, "Block")).toBeVisible();
  await button(page, `Remove ${group}`).click();
  await confirm("Remove role");
  await expect(person).toContainText("No role");
  await expect(page.getByText("Single sign-on is not set up")).toHaveCount(0);

  await page.route("**/_/auth/config", (route) => route.fulfill({ json: { oidc: false, toolsUrl: "" } }));
  await page.reload();
  await expect(page.getByRole("group", { name: "Redirect URI" })).toHaveText(/^http:.*\/console\/_\/auth\/callback$/);
  await shoot(page, "members-setup");
});

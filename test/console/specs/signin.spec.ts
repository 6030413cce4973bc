import type { Route } from "@playwright/test";

import { type Api, expect, expectAccessible, operator, shoot, test } from "../harness";
import { askScene } from "../harness/tenant";

const signInPath = "/console/_/signin";

test("a shared address leads through the provider and back, until an admin blocks the member", async ({ page, tenant }) => {
  const [admin, group, email] = [await tenant.as("admin"), `${tenant.name}-security`, "security@corp.example"];
  const throughProvider = async () => {
    await page.getByRole("link", { name: "Continue with single sign-on" }).click();
    await page.getByLabel("Account").fill(email);
    await page.getByRole("button", { name: "Continue" }).click();
  };
  await askScene("POST", "/accounts", { email, groups: [group] });
  await page.goto(tenant.path("/sandboxes?q=report"));
  await expect(page.getByText("glovebox console")).toBeVisible();
  await shoot(page, "signin");
  await throughProvider();
  await expect(page.getByRole("alert")).toContainText("You have no role yet");
  await expectAccessible(page);
  await shoot(page, "signin-refused");

  await admin.put("/v1/groups", { name: group, role: "approver" });
  await throughProvider();
  await expect(page.getByRole("complementary")).toContainText(email);
  await expect(page).toHaveURL(tenant.path("/sandboxes?q=report"));
  expect(await page.evaluate(() => document.cookie)).toBe("");

  const [member] = await admin.list<{ id: string }>("/v1/members");
  await admin.post(`/v1/members/${member?.id}/block`);
  await expect(page.getByText("You have been signed out.")).toBeVisible();
  await page.getByRole("link", { name: "Sign in" }).click();
  await throughProvider();
  await expect(page.getByRole("alert")).toContainText("You have been blocked");
});

test("a link works once, leads nowhere else, and replaces a sign-in only when asked to", async ({ page, tenant }) => {
  const linkOf = async (api: Api) => signInPath + new URL((await api.post<{ url: string }>("/v1/console-links")).url).hash;
  const [first, second] = [await linkOf(await tenant.as("auditor")), await linkOf(await tenant.as("runner"))];
  await page.goto(`${signInPath}#error=<b>call+555</b>`);
  await expect(page.getByRole("alert")).toContainText("The sign-in failed");
  await expect(page.getByText("555")).toHaveCount(0);

  await page.goto(`${first}&next=${encodeURIComponent("/console/../healthz")}`);
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
  await expect(page).toHaveURL(new RegExp(`/console/${tenant.name}/?$`));

  await page.goto(second);
  await expect(page.getByRole("region", { name: "Signed in now" })).toContainText("auditor@corp.example");
  await expect(page.getByRole("region", { name: "This link" })).toContainText("runner@corp.example");
  await expect(page).toHaveURL(signInPath);
  await expectAccessible(page);
  await shoot(page, "signin-switch");
  await page.getByRole("link", { name: "Stay signed in" }).click();
  await expect(page.getByRole("complementary")).toContainText("auditor@corp.example");

  await page.goto(first);
  await expect(page.getByRole("alert")).toContainText("This link no longer works");
  await shoot(page, "signin-spent");
  await page.goto(second);
  await page.getByRole("button", { name: "Switch" }).click();
  await expect(page.getByRole("complementary")).toContainText("runner@corp.example");

  // A server on another port can remove the cookie.
  await page.context().clearCookies();
  await page.goto(await linkOf(await tenant.as("auditor")));
  await expect(page.getByRole("region", { name: "Signed in before" })).toContainText("runner@corp.example");
  await page.getByRole("button", { name: "Switch" }).click();
  await expect(page.getByRole("complementary")).toContainText("auditor@corp.example");

  const other = await page.context().newPage();
  await other.goto(tenant.path("/tasks"));
  await other.getByRole("button", { name: "Sign out" }).click();
  for (const tab of [other, page]) await expect(tab.getByRole("heading", { name: "Sign in to Glovebox" })).toBeVisible();
  expect(await page.context().cookies()).toEqual([]);
});

test("a slow answer loses no change and no refusal, and an ended sign-in stops calling", async ({ page, signIn }) => {
  const hold = async (method: string) => {
    let [arrive, release] = [() => {}, () => {}];
    const arrived = new Promise<void>((resolve) => (arrive = resolve));
    const released = new Promise<void>((resolve) => (release = resolve));
    const answerLate = async (route: Route) => {
      const response = await route.fetch();
      arrive();
      await released;
      await route.fulfill({ response });
    };
    await page.route(`**/${method}`, answerLate, { times: 1 });
    return { arrived, release };
  };
  await page.clock.install();
  const list = await hold("ListGroups");
  const admin = await signIn("admin", "/members");
  await list.arrived;
  // The same event has the members read again.
  await Promise.all([page.waitForRequest("**/ListMembers"), admin.put("/v1/groups", { name: "late", role: "runner" })]);
  list.release();
  await page.getByRole("button", { name: "Change late" }).click();

  const put = await hold("PutGroup");
  await admin.post(`/v1/keys/${admin.keyId}/stop`);
  await page.getByRole("dialog").locator("[type=submit]").click();
  await put.arrived;
  await page.getByRole("button", { name: "Cancel" }).click();
  put.release();
  await expect(page.getByText(/stopped/).and(page.locator("[aria-live] *"))).toBeVisible();

  await operator.delete(`/v1/keys/${admin.keyId}`);
  await expect(page.getByText("You have been signed out.")).toBeVisible();
  const calls: string[] = [];
  page.on("request", (request) => calls.push(request.url()));
  for (let minute = 0; minute < 5; minute++) {
    await page.clock.fastForward("01:00");
    await page.evaluate(() => fetch("/healthz").then(() => undefined));
  }
  expect(calls.filter((url) => url.endsWith("/ListApprovals")).length).toBeLessThan(3);
});

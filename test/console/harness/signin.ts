import { expect, type Page } from "@playwright/test";
import type { Api } from "./api";
import { askScene } from "./tenant";

const signInPath = "/console/_/signin";

/** Drops an earlier sign-in, so that the page does not ask whether to replace it. */
async function forget(page: Page): Promise<void> {
  for (const tab of page.context().pages()) {
    // It may be on its way to another page.
    if (tab.url().includes("/console/")) await expect(() => tab.evaluate(() => localStorage.removeItem("glovebox.person"))).toPass();
  }
  await page.goto("about:blank");
  await page.context().clearCookies({ name: /glovebox-console/ });
}

/** Opens a one-time link of a key, and returns once the console has gone on to `next`. */
export async function signInByLink(page: Page, api: Api, next: string): Promise<void> {
  const { url } = await api.post<{ url: string }>("/v1/console-links");
  await forget(page);
  await page.goto(`${signInPath}${new URL(url).hash}&next=${encodeURIComponent(next)}`);
  await page.waitForURL(({ pathname }) => pathname !== signInPath);
}

/** Fills in the provider's form, and returns once the console has let the account in or refused it. */
export async function signInAtProvider(page: Page, account: { email: string; groups: string[] }, next: string): Promise<void> {
  await askScene("POST", "/accounts", account);
  await forget(page);
  await page.goto(`/console/_/auth/oidc?next=${encodeURIComponent(next)}`);
  await page.getByLabel("Account").fill(account.email);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL(({ pathname }) => pathname.startsWith("/console/"));
  await page.getByRole("navigation").or(page.getByRole("alert")).first().waitFor();
}

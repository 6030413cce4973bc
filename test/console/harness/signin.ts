import type { Page } from "@playwright/test";
import type { Api } from "./api";
import { askScene } from "./tenant";

const signInPath = "/console/_/signin";

/** Opens a one-time link of a key, and returns once the console has gone on to `next`. */
export async function signInByLink(page: Page, api: Api, next: string): Promise<void> {
  const { url } = await api.post<{ url: string }>("/v1/console-links");
  // From the sign-in page itself, a new fragment would load nothing.
  if (page.url().includes(signInPath)) await page.goto("about:blank");
  await page.goto(`${signInPath}${new URL(url).hash}&next=${encodeURIComponent(next)}`);
  await page.waitForURL(({ pathname }) => pathname !== signInPath);
  if (/^\/console\/[^/]+\/?$/.test(new URL(page.url()).pathname) && !page.url().endsWith(next)) await page.goto(next);
}

/** Fills in the provider's form, and returns once the console has let the account in or refused it. */
export async function signInAtProvider(page: Page, account: { email: string; groups: string[] }, next: string): Promise<void> {
  await askScene("POST", "/accounts", account);
  await page.goto(`/console/_/auth/oidc?next=${encodeURIComponent(next)}`);
  await page.getByLabel("Account").fill(account.email);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL(({ pathname }) => pathname.startsWith("/console/"));
  await page.getByRole("navigation").or(page.getByRole("alert")).first().waitFor();
}

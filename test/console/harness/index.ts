import { test as base, expect, type BrowserContext, type Page, type TestInfo } from "@playwright/test";
import { operator, type Api } from "./api";
import { Faults } from "./faults";
import { signInAtProvider, signInByLink } from "./signin";
import { Tenant, type Role } from "./tenant";

export { expect, type Locator, type Page } from "@playwright/test";
export { Api, operator, type Reply } from "./api";
export { button } from "./button";
export { expectAccessible, shoot } from "./looks";
export { saved } from "./saved";
export { Tenant, ticketsPolicy, ticketsSecret, upstream, type Role } from "./tenant";
export { variable } from "./variables";

interface Fixtures {
  /** Fresh for each test, unless the Go test has named one that it seeded. */
  tenant: Tenant;
  /** Whatever is left in it fails the test. */
  faults: Faults;
  /** Opens a page in a browser profile of its own, for a second person. */
  newPage: () => Promise<Page>;
  /** Signs in by a link, opens a page of the tenant (for the operator, of `default`), and returns the key's client. */
  signIn: (who: Role | "operator" | Api, path?: string, page?: Page) => Promise<Api>;
  /** Signs in by OpenID Connect, as an account that is in those groups. */
  signInByProvider: (email: string, groups: string[], path?: string, page?: Page) => Promise<void>;
}

/** Closes a profile, and after a failure tells the reporter what its pages showed. */
async function close(context: BrowserContext, tenant: Tenant, info: TestInfo): Promise<void> {
  const describe = async (page: Page) => {
    const shown = await page.locator("body").ariaSnapshot({ timeout: 5000 }).catch(String);
    const logged = (await page.consoleMessages().catch(() => [])).filter((message) => message.type() === "error").slice(-10);
    return [`${page.url()} showed:`, shown.slice(0, 6000), ...logged.map((message) => `logged: ${message.text()} ${message.location().url}`)].join("\n");
  };
  if (info.status !== info.expectedStatus) {
    for (const page of context.pages()) await info.attach("page", { body: `In ${tenant.name}, ${await describe(page)}` });
  }
  await context.close();
}

export const test = base.extend<Fixtures>({
  tenant: async ({}, use) => {
    const seeded = process.env.GLOVEBOX_TEST_TENANT;
    const tenant = seeded ? new Tenant(seeded) : await Tenant.create();
    await use(tenant);
    if (!seeded) await tenant.stop();
  },

  faults: async ({}, use) => {
    const faults = new Faults();
    await use(faults);
    expect(faults.take(), "what no page may do").toEqual([]);
  },

  // It needs the tenant so as to end first: the pages are then described as the test left them.
  context: async ({ context, faults, tenant }, use, info) => {
    await faults.watch(context);
    await use(context);
    await close(context, tenant, info);
  },

  newPage: async ({ browser, faults, tenant }, use, info) => {
    const contexts: BrowserContext[] = [];
    await use(async () => {
      const context = await browser.newContext();
      contexts.push(context);
      await faults.watch(context);
      return context.newPage();
    });
    for (const context of contexts) await close(context, tenant, info);
  },

  signIn: async ({ page: first, tenant }, use) => {
    await use(async (who, path = "/", page = first) => {
      const api = who === "operator" ? operator : typeof who === "string" ? await tenant.as(who) : who;
      await signInByLink(page, api, (api === operator ? new Tenant("default") : tenant).path(path));
      return api;
    });
  },

  signInByProvider: async ({ page: first, tenant }, use) => {
    await use((email, groups, path = "/", page = first) => signInAtProvider(page, { email, groups }, tenant.path(path)));
  },
});

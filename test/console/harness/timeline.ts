import type { Locator, Page } from "@playwright/test";

/** The rows of a task's timeline or of the audit log that are in the page, or those of them with a text. */
export function rowsOf(page: Page, text?: string | RegExp): Locator {
  return page.getByRole("listbox", { name: "Timeline" }).getByRole("option").filter({ hasText: text });
}

/** The details of the open entry, on a wide screen. */
export function panelOf(page: Page): Locator {
  return page.getByRole("complementary", { name: /^Entry/ });
}

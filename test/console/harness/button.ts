import type { Locator, Page } from "@playwright/test";

/** The button with exactly that name. */
export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

import type { Locator } from "@playwright/test";

/** Presses a button that downloads a file, and returns where that is. */
export async function saved(button: Locator): Promise<string> {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return download.path();
}

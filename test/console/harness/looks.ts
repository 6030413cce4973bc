import { readFileSync } from "node:fs";
import { join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

const schemes = ["light", "dark"] as const;
const sizes = { wide: { width: 1440, height: 900 }, narrow: { width: 390, height: 844 } };
// Only these can come out otherwise in the other scheme.
const colourRules = ["color-contrast", "link-in-text-block"];

/** Waits until fonts have loaded, and nothing moves that will come to rest. */
async function settle(page: Page): Promise<void> {
  await page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    await frame();
    await document.fonts.ready;
    const ending = document.getAnimations().filter((animation) => animation.playState === "running" && animation.effect?.getComputedTiming().endTime !== Infinity);
    await Promise.allSettled(ending.map((animation) => animation.finished));
    await frame();
  });
}

/** Returns axe's serious and critical violations, in light and in dark. */
export async function violations(page: Page): Promise<string[]> {
  // Once for a document, where AxeBuilder would send all of axe for each analysis.
  if (await page.evaluate(() => !("axe" in window))) await page.evaluate(readFileSync(require.resolve("axe-core/axe.min.js"), "utf8") + ";0");
  const found: string[] = [];
  for (const colorScheme of schemes) {
    await page.emulateMedia({ colorScheme });
    await settle(page);
    // The console has no frames, and the other mode opens a page for each analysis.
    const axe = new AxeBuilder({ page, axeSource: ";" }).setLegacyMode().options({ resultTypes: ["violations"], preload: false });
    const results = await (colorScheme === "light" ? axe : axe.withRules(colourRules)).analyze();
    for (const { id, impact, nodes } of results.violations) {
      if (impact !== "serious" && impact !== "critical") continue;
      found.push(...nodes.map((node) => `${id} (${colorScheme}): ${node.html.slice(0, 200)}: ${node.failureSummary?.replace(/\s+/g, " ")}`));
    }
  }
  await page.emulateMedia({ colorScheme: "light" });
  return found;
}

/** Fails on a serious or critical violation in what the page shows now. Wait for its content first. */
export async function expectAccessible(page: Page): Promise<void> {
  expect(await violations(page), `axe on ${page.url()}`).toEqual([]);
}

/** Saves NAME-{wide,narrow}-{light,dark}.png in the folder $GLOVEBOX_TEST_SHOTS, and does nothing without one. */
export async function shoot(page: Page, name: string, options: { fullPage?: boolean } = {}): Promise<void> {
  const folder = process.env.GLOVEBOX_TEST_SHOTS;
  if (!folder) return;
  const before = page.viewportSize() ?? sizes.wide;
  for (const [width, size] of Object.entries(sizes)) {
    await page.setViewportSize(size);
    for (const colorScheme of schemes) {
      await page.emulateMedia({ colorScheme });
      await settle(page);
      await page.screenshot({ ...options, path: join(folder, `${name}-${width}-${colorScheme}.png`) });
    }
  }
  await page.setViewportSize(before);
  await page.emulateMedia({ colorScheme: "light" });
  await settle(page);
}

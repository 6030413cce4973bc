import type { Request } from "@playwright/test";
import { expect, test } from "../harness";

const budgetKiB = 250;

test("the first page's script fits its budget", async ({ page, tenant, signIn }) => {
  // With work to show, the overview loads all its parts.
  await tenant.holdWrite();
  const scripts: Request[] = [];
  page.on("request", (request) => {
    if (request.resourceType() === "script" || new URL(request.url()).pathname.endsWith(".js")) scripts.push(request);
  });

  await signIn("admin");
  await expect(page.getByRole("main").getByRole("heading", { level: 1 })).toBeVisible();
  await expect(page.locator('[aria-busy="true"]')).toHaveCount(0);

  // A part that is loaded may ask for more, and the loop then takes those in too.
  const sizes: [string, number][] = [];
  for (const request of scripts) {
    const response = await request.response();
    if (!response || (await response.finished())) continue;
    sizes.push([request.url().replace(/.*\//, ""), (await request.sizes()).responseBodySize]);
  }
  const fetched = sizes.filter(([, bytes]) => bytes > 0).sort(([, a], [, b]) => b - a);
  const kib = fetched.reduce((sum, [, bytes]) => sum + bytes, 0) / 1024;
  console.log(`The first page takes ${kib.toFixed(1)} KiB of script, in ${fetched.length} files.`);
  expect(kib, "React alone is larger, so the count has missed something").toBeGreaterThan(40);
  expect(kib, fetched.map(([name, bytes]) => `${name}: ${bytes}`).join("\n")).toBeLessThanOrEqual(budgetKiB);
});

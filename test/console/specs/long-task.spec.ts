import { readFile } from "node:fs/promises";
import { expect, expectAccessible, saved, shoot, test, variable } from "../harness";
import { panelOf, rowsOf } from "../harness/timeline";

test("a task of 100,000 events scrolls without loading them all", async ({ page, tenant, signIn }) => {
  // Entries are counted as they arrive, by the path that each has.
  const bodies: Promise<number>[] = [];
  page.on("requestfinished", (request) => {
    if (!request.url().endsWith("/ListEntries")) return;
    bodies.push(request.response().then(async (response) => ((await response?.text()) ?? "").split("/work/part-").length - 1).catch(() => 0));
  });
  const fetched = async () => (await Promise.all(bodies)).reduce((sum, entries) => sum + entries, 0);
  const part = (number: number) => rowsOf(page, `part-${String(number).padStart(6, "0")}`);
  const list = page.getByRole("listbox", { name: "Timeline" });
  const parts = async () => (await rowsOf(page).allTextContents()).flatMap((text) => /part-(\d+)/.exec(text)?.slice(1) ?? []).map(Number);
  let mostRows = 0;
  /** Scrolls by most of what is held until a part has been passed, and checks that the rows have no gap. */
  const scrollPast = (direction: 1 | -1, target: number) =>
    expect
      .poll(async () => {
        await list.evaluate((element, by) => element.scrollBy(0, by), direction * 3000);
        const shown = await parts();
        mostRows = Math.max(mostRows, shown.length);
        expect(shown).toEqual(shown.map((_, index) => (shown[0] ?? 0) + index));
        return shown.some((number) => direction * (number - target) > 0);
      }, { intervals: [10] })
      .toBe(true);

  const auditor = await signIn("auditor", `/tasks/${variable("LONG_TASK")}`);
  await expect(part(99_999)).toBeInViewport();
  await expect(page.getByText("100,001 entries")).toBeVisible();
  const atFirst = await fetched();
  await scrollPast(-1, 99_000);
  const heldRows = await list.evaluate((element) => element.scrollHeight / (element.querySelector("[role=option]")?.clientHeight ?? 1));
  await scrollPast(1, 99_800);
  await page.keyboard.press("Home");
  await expect(part(0)).toBeInViewport();
  await scrollPast(1, 200);
  await page.getByRole("slider").fill("500");
  await expect.poll(async () => Math.abs(((await parts())[0] ?? 0) - 50_000)).toBeLessThan(50);
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  await shoot(page, "long");
  await page.getByRole("button", { name: "Go to the latest" }).click();
  await expect(part(99_999)).toBeInViewport();
  await page.getByRole("searchbox").fill("part-000007");
  await expect(rowsOf(page)).toHaveText([/part-000007/]);

  const inAll = await fetched();
  console.log(`of 100,000 entries: ${atFirst} fetched at first, ${inAll} in all, ${heldRows} held, at most ${mostRows} rows in the page`);
  expect(atFirst).toBe(100);
  expect(inAll).toBeLessThan(5000);
  expect(heldRows).toBe(600);
  expect(mostRows).toBeLessThan(50);

  // The ledger learns of the flood with the next event that it takes in.
  const flood = async () => {
    expect((await fetch(variable("FLOOD"), { method: "POST" })).status).toBe(200);
    await tenant.newKey("runner");
  };
  await page.getByRole("searchbox").fill("");
  await part(99_999).click();
  await panelOf(page).getByText("Bytes and hashes").click();
  await flood();
  await expect(part(101_999)).toBeInViewport();
  await expect(panelOf(page).getByRole("group", { name: "The entry's bytes" })).toBeVisible();
  await page.keyboard.press("Escape");
  await scrollPast(-1, 101_950);
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  const reading = (await parts())[12] ?? 0;
  await flood();
  await expect(page.getByRole("status").filter({ hasText: "Live" })).toHaveCount(0);
  await expect(part(reading)).toBeInViewport();
  await page.keyboard.press("End");
  await expect(part(103_999)).toBeInViewport();

  await page.goto(tenant.path("/audit"));
  await expect(page.getByText(/entries on screen verified/)).toBeVisible();
  await shoot(page, "audit");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByLabel("Type").fill("key");
  await page.getByLabel("From").fill("2020-01-01T00:00");
  await shoot(page, "audit-filter");
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(rowsOf(page).filter({ hasNotText: "Key created" })).toHaveCount(0);
  await expect(rowsOf(page, "auditor").first()).toBeVisible();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Checkpoint" }).click();
  await expect(page.getByRole("dialog")).toContainText("Signature valid");
  await shoot(page, "checkpoint");
  const key = await saved(page.getByRole("button", { name: "Audit key", exact: true }));
  expect(await readFile(key, "utf8")).toBe((await auditor.cli(["audit", "key"])).stdout);
});

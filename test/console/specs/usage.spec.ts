import { readFile } from "node:fs/promises";
import { valueTicks } from "../../../web/src/charts/ticks";
import { formatMoney, formatPrice, parseMoney, percentOf, sum } from "../../../web/src/pages/usage/money";
import { addMonths, boundsOf } from "../../../web/src/pages/usage/months";
import { type Api, expect, expectAccessible, operator, saved, shoot, Tenant, test, variable } from "../harness";

const micros = (amount: string): number => Math.round(1e6 * Number(amount.replace("$", "")));

async function spend(api: Api, name: string, seconds: number): Promise<void> {
  const task = await api.post("/v1/tasks", { name });
  await api.post("/v1/runs", { taskId: task.id, memoryMib: 64, command: ["python3", "-c", `import time\nwhile time.process_time() < ${seconds}: pass`] });
}

test("amounts stay exact and readable, and axes and months are round", () => {
  const amounts = { "": "$0.00", "0.000001": "$0.000001", "0.012345": "$0.0123", "0.5": "$0.50", "1.005": "$1.01", "999999999999.994999": "$999,999,999,999.99" };
  for (const [decimal, shown] of Object.entries(amounts)) expect(formatMoney(parseMoney(decimal), "USD")).toBe(shown);
  expect(sum(["0.1", "0.2"].map(parseMoney))).toBe(parseMoney("0.3"));
  expect(formatPrice("0.000000000000000001", "EUR")).toBe("€0.000000000000000001");
  expect([percentOf(9499n, 10_000n), percentOf(1n, 10_000n), percentOf(0n, 0n)]).toEqual(["94%", "<1%", "0%"]);

  expect([valueTicks(0), valueTicks(0.3), valueTicks(18.65)]).toEqual([[0], [0, 0.1, 0.2, 0.3], [0, 5, 10, 15, 20]]);
  expect(valueTicks(0.000002, { grain: 0.000001 })).toEqual([0, 0.000001, 0.000002]);
  expect(valueTicks(3000, { bytes: true })).toEqual([0, 1024, 2048, 3072]);
  expect(boundsOf(addMonths("2027-12", 2))).toEqual({ from: "2028-02-01", to: "2028-02-29" });
});

test("usage adds up from its days to the invoice, and a runner sees only its own", async ({ page, tenant, signIn }) => {
  const [admin, runner] = await Promise.all([tenant.as("admin"), tenant.as("runner")]);
  await operator.patch(`/v1/tenants/${tenant.name}`, { settings: { budget: "250" } });
  await Promise.all([spend(admin, "small", 0.1), spend(runner, "<img src=x> large", 0.5)]);
  await expect.poll(() => admin.list("/v1/audit/entries?type=usage.metered")).toHaveLength(2);
  const total = (await admin.list<{ cost: string }>("/v1/usage")).reduce((all, { cost }) => all + micros(cost), 0);
  const shown = `$${(total / 1e6).toFixed(6).replace(/0+$/, "")}`;
  const rows = (name: string) => page.getByRole("table", { name }).locator("tbody tr");

  await signIn("auditor", "/usage");
  await expect(page.getByText("Spend so far").locator("..")).toContainText(`${shown}<1% of $250.00 budget`);
  await expect(rows("By meter").first()).toHaveText(/^CPU.*\d CPU-(ms|seconds?)/);
  await expect(rows("By key")).toHaveText([/^runner/, /^admin/]);
  await expect(rows("By task")).toHaveText([/^<img src=x> large/, /^small/]);

  const chart = page.getByRole("slider", { name: "Daily cost" });
  await chart.hover();
  await expect(chart).toContainText("Total$");
  await chart.press("Home");
  await expect(chart).toHaveAttribute("aria-valuetext", /^\w+ 1, \d+: .*Total \$/);
  await chart.press("End");
  await expect(chart).toContainText(`Total${shown}`);
  await expectAccessible(page);
  await shoot(page, "usage");

  await rows("By key").getByRole("link", { name: "admin" }).click();
  await expect(rows("By task")).toHaveText([/^small/]);

  await page.getByRole("link", { name: "Invoice", exact: true }).click();
  await expect(rows("Invoice").first()).toContainText("$0.05 per CPU-hour");
  await expectAccessible(page);
  await shoot(page, "invoice");
  expect(await readFile(await saved(page.getByRole("button", { name: "Download CSV" })), "utf8")).toContain(`,cpu_ms,${runner.keyId},runner,`);
  await page.getByRole("button", { name: "Previous month" }).click();
  await expect(page.getByText("Nothing to bill")).toBeVisible();
  await expect(page).toHaveURL(/\/usage\/invoice\?month=\d{4}-\d\d$/);

  await signIn(runner, "/usage/invoice");
  await expect(rows("By task")).toHaveText([/large/]);
  await expect(page.getByRole("table", { name: "By key" })).toHaveCount(0);
  await expect(page.getByRole("navigation", { name: "Usage" }).getByRole("link")).toHaveText(["Spend", "Prices"]);
  await page.getByRole("link", { name: "Prices" }).click();
  await expect(rows("Prices")).toContainText(["$0.05 per CPU-hour", "$0.008 per GiB-hour", "$0.09 per GiB", "$0.025 per GiB-month", "$1.50 per host-hour"]);
  await expectAccessible(page);
  await shoot(page, "prices");
});

const busy = test.extend({ tenant: ({}, use) => use(new Tenant(variable("BUSY_TENANT"))) });

busy("tasks are ranked only when asked, a budget warns and refuses, and what cannot be read says so", async ({ page, tenant, signIn }) => {
  const auditor = await tenant.as("auditor");
  const setBudget = (budget: string) => operator.patch(`/v1/tenants/${tenant.name}`, { settings: { budget } });
  const button = (name: string) => page.getByRole("button", { name });
  const tasks = page.getByRole("table", { name: "By task" }).locator("tbody tr");
  await expect.poll(async () => (await auditor.list("/v1/usage"))[0]?.cost).toBe("55.000000");
  await setBudget("60");

  await signIn(auditor, "/usage");
  await expect(page.getByText("80% of this month's budget is spent")).toBeVisible();
  await expect(tasks).toHaveCount(8);
  await expect(tasks.first()).toHaveText(/^Batch 10.*18%\$10\.00$/);
  await shoot(page, "usage-warned", { fullPage: true });
  await setBudget("57");
  await expect(page.getByRole("alert")).toContainText("New work is refused");
  await expect(page.getByText("96% of $57.00 budget")).toBeVisible();

  await page.route("**/GetUsage", (route) => route.abort());
  await button("Show more").click();
  await expect(tasks).toHaveCount(10);
  await button("Rank tasks again").click();
  await expect(page.getByText("Out of date").last()).toBeVisible();
  await page.getByRole("link", { name: "Overview" }).click();
  await expect(page.getByRole("link", { name: "Spend this month" }).locator("../..")).toContainText("$55.00Out of date");
  await page.getByRole("link", { name: "All usage" }).click();
  await page.getByLabel("Month", { exact: true }).selectOption({ index: 2 });
  await expect(page.getByText("Not available right now")).toBeVisible();
  await page.unroute("**/GetUsage");
  await button("Try again").click();
  await expect(page.getByText("No task used anything")).toBeVisible();
});

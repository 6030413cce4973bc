import { execFileSync } from "node:child_process";
import { expect, expectAccessible, shoot, test } from "../harness";

test("an admin builds a template, sees where a build fails, and deletes it", async ({ page, signIn }) => {
  const admin = await signIn("admin", "/templates");
  await expect(page.getByRole("row", { name: /^base/ })).toContainText("Built in");
  await shoot(page, "templates");
  await page.getByRole("link", { name: "Build a template" }).click();
  await page.getByLabel("Name", { exact: true }).fill("reports");
  // The first build on a built-in template copies all of that.
  await page.getByLabel("Start from").selectOption("scratch");
  await page.getByLabel("Memory, MiB").fill("64");
  await page.getByLabel("Disk, MiB").fill("16");
  await page.locator("input[type=file]").setInputFiles({ name: "context.tar", mimeType: "application/x-tar", buffer: execFileSync("tar", ["-cC", "/etc", "passwd"]) });
  const steps = page.getByRole("textbox", { name: "Steps" });
  await steps.fill("# Settings\nENV REPORT_FORMAT=pdf\nCOPY missing /data/\n");
  await page.getByRole("button", { name: "Build template" }).click();
  await expect(page.getByRole("alert")).toContainText("missing");
  await expect(page.getByRole("list", { name: "Build log" }).getByRole("listitem").last()).toContainText("COPY missing");
  await expect(page.getByRole("list", { name: "Errors" })).toContainText("Line 3");
  await expectAccessible(page);
  await shoot(page, "template-failed");

  await page.getByRole("button", { name: "Dockerfile" }).click();
  await page.getByRole("textbox", { name: "Dockerfile" }).fill("FROM scratch\nENV REPORT_FORMAT=pdf\nCOPY passwd /data/\n");
  await page.getByRole("button", { name: "Build template" }).click();
  await expect(page.getByRole("list", { name: "Build log" })).toContainText("COPY passwd /data/");
  await page.getByRole("link", { name: "Open template" }).click();
  await expect(page.getByRole("group", { name: "Variables" })).toContainText("REPORT_FORMAT=pdf");
  await expect(page.getByText((await admin.get<{ digest: string }>("/v1/templates/reports")).digest)).toBeVisible();
  await shoot(page, "template");

  await page.getByRole("button", { name: "Delete" }).click();
  await page.getByLabel("Type reports to confirm").fill("reports");
  await page.getByRole("button", { name: "Delete template" }).click();
  await expect(page.getByRole("table", { name: "Templates" })).not.toContainText("reports");
});

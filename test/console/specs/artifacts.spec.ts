import { readFile } from "node:fs/promises";
import { expect, expectAccessible, shoot, test } from "../harness";

const table = 'region,total,note\nNorth,1200,"late, ""again"""\nSouth,87,<b>ok</b>,extra\n';
const drawing = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';
const markupName = "<img src=x onerror=alert(1)>.svg";
const pixel = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==", "base64");

test("an artifact is previewed safely, and promoted through the gate", async ({ page, tenant, signIn }) => {
  const bomb = Buffer.from(pixel).fill(Buffer.from([0, 1, 0, 0]), 16, 24);
  const files = { "sales.csv": Buffer.from(table), [markupName]: Buffer.from(drawing), "pixel.txt": pixel, "bomb.png": bomb };
  const inputs = Object.entries(files).map(([name, content]) => ({ name, content: content.toString("base64") }));
  const [runner, admin] = await Promise.all([tenant.as("runner"), tenant.as("admin")]);
  const small = { cpus: 0.5, memoryMib: 64 };
  await runner.post("/v1/runs", { ...small, inputs, command: ["sh", "-c", "cp /inputs/* /outputs; seq 300000 > /outputs/long.log"] });
  await admin.post("/v1/runs", { ...small, inputs: [{ name: "staff.txt", content: btoa("salaries"), label: "confidential" }], command: ["cp", "/inputs/staff.txt", "/outputs"] });

  const preview = page.getByRole("group", { name: "Preview" });
  const dialog = page.getByRole("dialog");
  const open = async (name: string) => {
    await page.getByRole("link", { name: "Artifacts" }).first().click();
    await page.getByRole("link", { name }).click();
  };
  await signIn("approver", "/artifacts");
  await expect(page.getByRole("row")).toHaveCount(7);
  await expectAccessible(page);
  await shoot(page, "artifacts");

  await open(markupName);
  await expect(preview).toContainText(drawing);
  await expect(page.locator("main img, main [onload]")).toHaveCount(0);
  await page.getByRole("button", { name: "Reject" }).click();
  await dialog.getByRole("button", { name: "Reject and delete" }).click();
  await expect(preview).toContainText("Its bytes are deleted");

  await open("pixel.txt");
  await expect(preview.getByRole("img", { name: "The image" })).toHaveAttribute("width", "1");
  await page.getByRole("button", { name: "Promote" }).click();
  await dialog.getByRole("button", { name: "Approve and promote" }).click();
  await expect(page.getByText("Published as")).toBeVisible();
  await open("bomb.png");
  await expect(preview).toContainText("too large to draw");
  await expect(preview.locator("canvas")).toHaveCount(0);
  await open("long.log");
  await expect(preview).toContainText("Only the first 1 MiB is shown");

  // One who is not cleared can ask for a promotion, but neither read nor approve it.
  await open("Withheld");
  await expect(preview).toContainText("It is labelled confidential");
  await page.getByRole("button", { name: "Promote" }).click();
  await dialog.getByRole("button", { name: "Ask for approval" }).click();
  await page.getByRole("link", { name: "Open the approval" }).click();
  await expect(page.getByText("You are not cleared for confidential")).toBeVisible();
  await expect(page.getByRole("button", { name: "Approve" })).toBeDisabled();
  await expect(page.getByText("The content is withheld from you")).toBeVisible();
  await shoot(page, "withheld");

  await open("sales.csv");
  const cells = ["North", "1200", 'late, "again"', "", "South", "87", "<b>ok</b>", "extra"];
  await expect(preview.getByRole("cell")).toHaveText(cells);
  await expectAccessible(page);
  await shoot(page, "artifact");
  const [download] = await Promise.all([page.waitForEvent("download"), preview.getByRole("button", { name: "Download" }).click()]);
  expect([download.suggestedFilename(), await readFile(await download.path(), "utf8")]).toEqual(["sales.csv", table]);

  const id = page.url().split("/").at(-1) ?? "";
  await runner.post(`/v1/artifacts/${id}/promote`);
  await page.getByRole("link", { name: "Open the approval" }).click();
  await expect(page.getByRole("article").getByRole("cell")).toHaveText(cells);
  await shoot(page, "promotion");
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(page.getByText(`${tenant.name}/${id}/sales.csv`)).toBeVisible();
  expect(await runner.list("/v1/artifacts?state=promoted")).toMatchObject([{ path: "/outputs/sales.csv" }, { path: "/outputs/pixel.txt" }]);
});

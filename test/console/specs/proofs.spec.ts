import { writeFile } from "node:fs/promises";
import { expect, saved, shoot, test, variable } from "../harness";
import { panelOf, rowsOf } from "../harness/timeline";

test("what was tampered with fails, and what cannot be checked says so", async ({ page, tenant, signIn }, info) => {
  const path = `/tasks/${variable("FORGED_TASK")}`;
  const auditor = await signIn("auditor", path);
  const panel = panelOf(page);
  const mark = (name: string) => rowsOf(page).getByRole("img", { name, exact: true });
  await expect(rowsOf(page)).toHaveText([
    /Task created\s+details dropped/,
    /File written\s+details dropped/,
    /harmless.*Proof failed/,
    // The list calls this one a download, and its hashed bytes an upload.
    /Uploaded.*part-000002.*Proof failed/,
    /File written\s+details dropped.*Proof failed/,
    /art-000004.*Proof failed/,
    /part-000005/,
  ]);
  await expect(mark("Details dropped")).toHaveCount(2);
  await expect(mark("Verified")).toHaveCount(1);
  await expect(page.getByRole("alert")).toHaveText("The proof of 4 entries failed");
  await rowsOf(page, "harmless").click();
  await expect(panel).toContainText("do not lead to the signed root");
  await shoot(page, "tampered");

  const key = info.outputPath("audit.key");
  await writeFile(key, (await auditor.cli(["audit", "key"])).stdout);
  const changed = Number(new URL(page.url()).searchParams.get("entry"));
  for (const [offset, words] of [[-1, "retention has dropped it"], [0, "was changed"], [2, "does not say that retention dropped it"]] as const) {
    expect(await auditor.cli(["audit", "prove", String(changed + offset), "--key", key])).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(words) });
  }

  await page.route("**/GetProofs", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: Buffer.from((await response.body()).toString("latin1").replace("\ntime 2", "\ntime 3"), "latin1") });
  });
  await page.goto(tenant.path(path));
  await rowsOf(page, "part-000005").click();
  await expect(panel).toContainText("was not signed by this instance's audit key");
  await page.unrouteAll({ behavior: "ignoreErrors" });

  await page.addInitScript(() => (SubtleCrypto.prototype.importKey = () => Promise.reject(new DOMException("No such algorithm", "NotSupportedError"))));
  await page.reload();
  await expect(panel).toContainText("Signature not checked");
  await expect(mark("Signature not checked")).toHaveCount(1);
  await expect(mark("Not checked")).toHaveCount(2);
  await expect(page.getByRole("alert")).toHaveText("The proof of 4 entries failed");

  await page.addInitScript(() => Object.defineProperty(crypto, "subtle", { value: undefined }));
  await page.reload();
  await expect(panel).toContainText("offers no cryptography");
  await expect(mark("Not checked")).toHaveCount(6);
});

test("an export and a checkpoint from the console verify together", async ({ page, signIn }) => {
  const operator = await signIn("operator", "/audit");
  await page.getByRole("button", { name: "Checkpoint" }).click();
  const key = await saved(page.getByRole("button", { name: "Audit key", exact: true }));
  const checkpoint = await saved(page.getByRole("button", { name: "Download checkpoint" }));
  await page.keyboard.press("Escape");
  await page.getByRole("button", { name: "Export" }).click();
  const log = await saved(page.getByRole("dialog").getByRole("button", { name: "Export" }));
  expect(await operator.cli(["audit", "verify", log, "--key", key, "--since", checkpoint])).toMatchObject({ code: 0, stdout: expect.stringContaining("extends") });
});

import { type Api, button, expect, expectAccessible, shoot, test } from "../harness";

const packs = "/glovebox.tools.v1.PackService";
const connectors = "/glovebox.tools.v1.ConnectorService";
const markup = "<img src=x onerror=alert(1)>";
const dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNQaHAAAAGkAOGt06eBAAAAAElFTkSuQmCC";

function add(admin: Api, files: Record<string, string>) {
  return admin.post(`${packs}/AddPack`, { files: Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text).toString("base64") })) });
}

const mirror = (version: string, risk = "read") => ({
  "pack.yaml": `
name: reports.draft
version: ${version}
title: Draft a report
family: reports
description: Returns its arguments, with a chart. ${markup}
risk: ${risk}
isolation: process
memory_mib: 64
input:
  type: object
  $defs:
    section:
      type: object
      properties:
        heading: {type: string, description: What the section is called.}
        parts: {type: array, items: {$ref: "#/$defs/section"}}
  properties:
    title: {type: string, maxLength: 80, description: The report's heading.}
    script: {type: string, description: Code that makes its figures.}
    account: {type: integer, minimum: 1}
    format: {type: string, enum: [pdf, html], default: pdf}
    urgent: {type: boolean}
    tags: {type: array, items: {type: string}, maxItems: 5}
    outline: {$ref: "#/$defs/section"}
  required: [title]
output:
  type: object
  properties:
    title: {type: string}
run:
  command: [sh, /inputs/pack/main.sh]
`,
  "main.sh": `printf '{"_media": [{"name": "chart.png", "media_type": "image/png", "data": "${dot}"}],'\ntail -c +2 /inputs/arguments.json\n`,
});

test("an admin reviews, approves, tries, updates and deletes a pack", async ({ page, tenant, signIn }) => {
  const [admin, agent] = await Promise.all([tenant.as("admin"), tenant.as("agent")]);
  const offered = async () => ((await agent.post<{ items?: { version: string }[] }>(`${packs}/ListPacks`)).items ?? []).map(({ version }) => version);
  await add(admin, mirror("1.0.0"));
  await signIn("admin", "/packs");
  await expect(page.getByRole("row", { name: /^python\.run/ })).toContainText("gvisor");
  await shoot(page, "packs");
  await page.getByLabel("Search packs").fill("chart returns");
  await expect(page.getByRole("row")).toHaveCount(2);
  await expectAccessible(page);
  await page.getByRole("link", { name: /^reports\.draft/ }).click();

  await expect(page.getByText(markup)).toBeVisible();
  const input = page.getByRole("list", { name: "Input" });
  await expect(input.getByRole("listitem").first()).toHaveText(/title.*string.*Required.*heading.*At most 80 characters/);
  await expect(input).toContainText("What the section is called.");
  await button(page, "Approve").click();
  await page.getByLabel("Only for some keys").check();
  await page.getByRole("checkbox", { name: /^admin/ }).check();
  await page.getByRole("checkbox", { name: /^agent/ }).check();
  await shoot(page, "pack-approve");
  await button(page, "Approve pack").click();
  await expect.poll(offered).toEqual(["1.0.0"]);
  await expect(button(page, "Change terms")).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "pack", { fullPage: true });

  await page.getByRole("link", { name: "Try it" }).click();
  const field = (name: string) => page.getByLabel(name, { exact: true });
  await field("account").fill("12x");
  await button(page, "Call pack").click();
  await expect(field("title")).toBeFocused();
  await expect(field("title")).toHaveAccessibleDescription("This is required.");
  await expect(field("account")).toHaveAccessibleDescription(/Write a number/);
  await field("title").fill(markup);
  await field("account").fill("0");
  await button(page, "Call pack").click();
  await expect(field("account")).toHaveAccessibleDescription(/^Expected .*1/);

  await field("account").fill("9007199254740993");
  await field("script").fill("one\n  two");
  await field("urgent").selectOption("false");
  await button(page, "Add item to tags").click();
  await field("tags 1").fill("q3");
  await field("outline").fill('{"heading": "Sales"}');
  const view = page.getByRole("group", { name: "Arguments view" });
  await view.getByRole("button", { name: "JSON" }).click();
  const editor = page.getByRole("textbox", { name: "Arguments as JSON" });
  await expect(editor).toContainText('"account": 9007199254740993');
  await editor.press("Control+Home");
  await editor.press("ArrowRight");
  await page.keyboard.insertText('"extra": 1.10');
  await view.getByRole("button", { name: "Form" }).click();
  await expect(page.getByRole("alert").filter({ hasText: "Mend the JSON first" })).toBeVisible();
  await editor.focus();
  await page.keyboard.insertText(",");
  await view.getByRole("button", { name: "Form" }).click();
  await expect(field("extra")).toHaveValue("1.10");
  await expect(field("script")).toHaveValue("one\n  two");
  await button(page, "Call pack").click();

  const result = page.getByRole("region", { name: "Result" });
  await expect(result.getByRole("img", { name: "The image" })).toHaveAttribute("width", "1");
  await expect(result.getByText(markup)).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "pack-try", { fullPage: true });
  await result.getByRole("button", { name: "JSON" }).click();
  const output = await result.getByRole("group", { name: "Output" }).innerText();
  expect(output).toContain("9007199254740993");
  expect(JSON.parse(output)).toMatchObject({ title: markup, script: "one\n  two", format: "pdf", urgent: false, tags: ["q3"], outline: { heading: "Sales" }, extra: 1.1 });
  await expect(result.getByRole("link", { name: "Trajectory" })).toHaveAttribute("href", /\/tasks\/task_/);

  const next = mirror("1.1.0", "write");
  await add(admin, { ...next, "main.sh": next["main.sh"].replace("\n", "\r\n") });
  await page.getByRole("link", { name: "Review changes" }).click();
  await expect(page.getByRole("row", { name: /^Risk/ })).toHaveText(/read.*write/);
  await expect(page.getByRole("group", { name: "Changes to pack.yaml" })).toContainText("Added: version: 1.1.0");
  await expect(page.getByRole("group", { name: "Changes to main.sh" }).getByRole("mark")).toHaveText("CR");
  await expectAccessible(page);
  await shoot(page, "pack-changes");
  await button(page, "Approve new version").click();
  await add(admin, mirror("1.2.0", "deploy"));
  await expect(page.getByText("version: 1.2.0")).toBeAttached();
  await button(page, "Approve pack").click();
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("digest");
  expect(await offered()).toEqual(["1.0.0"]);
  await button(page, "Cancel").click();
  await button(page, "Approve new version").click();
  await expect(page.getByRole("checkbox", { name: /^agent/ })).toBeChecked();
  await button(page, "Approve pack").click();
  await expect.poll(offered).toEqual(["1.2.0"]);

  await button(page, "Revoke").click();
  await button(page, "Revoke approval").click();
  await expect.poll(offered).toEqual([]);
  await button(page, "Delete").click();
  await page.getByLabel("Type reports.draft to confirm").fill("reports.draft");
  await button(page, "Delete pack").click();
  await expect(page.getByRole("link", { name: /^python\.run/ })).toBeVisible();
  await expect(page.getByRole("link", { name: /^reports\.draft/ })).toHaveCount(0);
});

const connector = `
name: tickets.create
version: 1.0.0
family: tickets
description: Files a ticket.
risk: write
input: {type: object, properties: {title: {type: string}}, required: [title], additionalProperties: false}
output: {type: object, properties: {ticket: {type: integer}}}
http:
  method: POST
  url: https://api.tickets.example/v1/tickets
  headers: {Authorization: "Bearer \${vault:desk}"}
  json: {title: "\${arg:title}"}
  reply: {pick: {ticket: /body/ticket}}
`;

test("a runner's call waits at the gate, and each role gets its part", async ({ page, tenant, signIn }) => {
  const [admin, approver] = await Promise.all([tenant.as("admin"), tenant.as("approver")]);
  await add(admin, { "pack.yaml": connector });
  await admin.post(`${connectors}/PutCredential`, { name: "desk", value: "desk-0123456789", hosts: ["api.tickets.example"], scope: "tickets:write" });
  await admin.post(`${packs}/ApprovePack`, { name: "tickets.create" });
  const changes = page.getByRole("button", { name: /^(Approve|Change terms|Revoke|Delete)$/ });
  const tabs = page.getByRole("navigation", { name: "Pack", exact: true }).getByRole("link");

  await signIn("runner", "/packs");
  await expect(page.getByRole("row")).toHaveCount(2);
  await page.getByRole("link", { name: /^tickets\.create/ }).click();
  await expect(tabs).toHaveText(["Overview", "Try it"]);
  await expect(changes).toHaveCount(0);
  await page.getByRole("link", { name: "Try it" }).click();
  const title = page.getByLabel("title", { exact: true });
  const result = page.getByRole("region", { name: "Result" });
  const hold = async (text: string) => {
    await title.fill(text);
    await button(page, "Call pack").click();
    await expect(result).toContainText("Waiting for approval");
    return ((await result.getByRole("link", { name: "Open approval" }).getAttribute("href")) ?? "").split("/").at(-1) ?? "";
  };
  await approver.post(`/v1/approvals/${await hold("Drop everything")}/deny`, { comment: "Not today" });
  await expect(result).toContainText("The call was denied");

  const approvalId = await hold("Refund order 1042");
  await shoot(page, "pack-held");
  await title.fill("Typed while it waits");
  await result.getByRole("link", { name: "Open approval" }).click();
  await expect(page.getByText("Refund order 1042").first()).toBeVisible();
  await page.goBack();
  await expect(title).toHaveValue("Typed while it waits");
  expect(await tenant.arrivals()).toEqual([]);
  await approver.post(`/v1/approvals/${approvalId}/approve`);
  await expect(result.getByRole("term")).toHaveText(["ticket"]);
  await title.fill("Refund order 1042");
  await button(page, "Call pack").click();
  await expect(result).toContainText("This is the first result again");
  expect(await tenant.arrivals()).toMatchObject([{ authorization: "Bearer desk-0123456789", body: '{"title":"Refund order 1042"}' }]);

  await signIn("auditor", "/packs/tickets.create/files");
  await expect(page.getByRole("group", { name: "Preview" })).toContainText("${vault:desk}");
  await expect(tabs).toHaveText(["Overview", "Files"]);
  await expect(changes).toHaveCount(0);
  await shoot(page, "pack-files");

  await signIn("admin", "/packs/tickets.create");
  await expect(page.getByText("tickets:write")).toBeVisible();
  await expect(page.getByText("POST https://api.tickets.example/v1/tickets")).toBeVisible();
  await shoot(page, "pack-connector", { fullPage: true });

  await page.goto(tenant.path("/packs/browser.extract"));
  await button(page, "Approve").click();
  await expect(page.getByLabel("Hosts")).toHaveAccessibleDescription(/as well as to its target/);
  await page.getByLabel("Hosts").fill("static.tickets.example");
  await button(page, "Approve pack").click();
  await expect(page.getByRole("definition").filter({ hasText: "as well as to its target" })).toContainText("static.tickets.example");
  await shoot(page, "pack-browser");

  await page.getByRole("link", { name: "Secrets", exact: true }).click();
  await expect(page.getByRole("row", { name: /^desk/ })).toBeVisible();
  // The read that the event causes finds nothing, as one before the commit would.
  await page.route(`**${connectors}/ListCredentials`, (route) => route.fulfill({ contentType: "application/proto", body: "" }), { times: 1 });
  await admin.post(`${connectors}/PutCredential`, { name: "chat", value: "chat-0123456789", hosts: ["chat.example"] });
  await expect(page.getByRole("row", { name: /^chat/ })).toBeVisible();

  await page.route("**/glovebox.tools.v1.*/*", (route) => route.fulfill({ status: 501, json: { code: "unimplemented", message: "the API does not know where the tool layer is" } }));
  await page.reload();
  await expect(page.getByText("No secrets for sandboxes")).toBeVisible();
  await expect(page.getByText("This instance has no tool layer")).toBeVisible();
  await page.getByRole("link", { name: "Packs", exact: true }).click();
  await expect(page.getByRole("heading", { name: "Packs", exact: true })).toBeVisible();
  await expect(page.getByText("This instance has no tool layer")).toBeVisible();
});

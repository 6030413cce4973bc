import { createHash, randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { type Api, button, expect, expectAccessible, type Locator, type Page, shoot, test, ticketsPolicy } from "../harness";

interface Run {
  id: string;
  stdout: string;
  tag: string;
}

const small = { cpus: 0.5, memoryMib: 64, ttl: "3600s" };
const markup = "<img src=x onerror=alert(1)>";

const tab = (page: Page, name: string) => page.getByRole("navigation", { name: "Sandbox", exact: true }).getByRole("link", { name });
const screen = (page: Page) => page.locator(".xterm-rows");
const keys = (page: Page) => page.getByLabel("Terminal input");
const sh = async (api: Api, sandboxId: string, script: string) => (await api.post<Run>("/v1/runs", { sandboxId, command: ["sh", "-c", script] })).stdout;
const running = (api: Api, sandboxId: string) => api.list<Run>(`/v1/runs?state=running&sandboxId=${sandboxId}`);
const stateOf = async (api: Api, id: string) => (await api.get<{ state: string }>(`/v1/sandboxes/${id}`)).state;

/** Types a line: its start at once, and its last characters key by key. */
async function enter(page: Page, line: string, typed = 0): Promise<void> {
  await keys(page).focus();
  if (typed < line.length) await page.keyboard.insertText(line.slice(0, line.length - typed));
  await page.keyboard.type(line.slice(line.length - typed));
  await page.keyboard.press("Enter");
}

async function paste(page: Page, text: string): Promise<void> {
  await keys(page).evaluate((field, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, text);
}

async function saved(page: Page, by: Locator): Promise<{ name: string; content: Buffer }> {
  const [download] = await Promise.all([page.waitForEvent("download"), by.click()]);
  return { name: download.suggestedFilename(), content: await readFile(await download.path()) };
}

async function confirm(page: Page, action: string): Promise<void> {
  await button(page.getByRole("dialog"), action).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

test("a new sandbox's terminal keeps every key and byte, through tabs, reloads, outages and a pause", async ({ page, context, signIn }) => {
  const runner = await signIn("runner", "/sandboxes");
  await button(page, "New sandbox").click();
  await page.getByLabel("Name", { exact: true }).fill("debug-checkout");
  await page.getByLabel("CPUs").fill("0.5");
  await page.getByLabel("Memory, MiB").fill("96");
  await page.getByLabel("Trust").selectOption("untrusted");
  await button(page, "Create sandbox").click();
  await expect(page.getByRole("alert")).toContainText("Choose an isolation that is on offer");
  await expectAccessible(page);
  await shoot(page, "create");
  await page.getByLabel("Trust").selectOption("");
  await button(page, "Create sandbox").click();
  await expect(page.getByRole("heading", { name: "debug-checkout" })).toBeVisible();
  const id = /sbx_\w+/.exec(page.url())?.[0] ?? "";

  await expect(screen(page)).toContainText("$");
  await expect(keys(page)).toBeFocused();
  await enter(page, "echo é漢🙂 $((6*7))", 9);
  await expect(screen(page)).toContainText("é漢🙂 42");

  await test.step("output is drawn under the policy, and can do nothing else", async () => {
    const title = await page.title();
    await enter(page, String.raw`clear; printf '\e]0;owned\a\e]52;c;b3duZWQ=\a\e]8;;https://evil.example\aclick\e]8;;\a ${markup} \e[38;2;250;160;10mamber\e[0m \e[32mgreen\e[0m\n'`);
    await expect(screen(page)).toContainText(`click ${markup} amber green`);
    await expect(screen(page).getByText("amber", { exact: true })).toHaveCSS("color", "rgb(250, 160, 10)");
    await expect(screen(page).getByText("green", { exact: true })).toHaveCSS("color", "rgb(78, 154, 6)");
    await page.locator(".xterm-screen").click({ position: { x: 12, y: 8 } });
    await expect(page.locator(".xterm :is(a, img, .xterm-cursor-pointer, [class*=xterm-underline])")).toHaveCount(0);
    expect(await page.title()).toBe(title);
  });

  await test.step("a paste arrives whole, and cannot end itself", async () => {
    const text = Array.from({ length: 3000 }, (_, line) => `line ${line} of a long paste ✓\n`).join("");
    await enter(page, `stty -echo; echo pas''te; head -n 3000 | sha256sum; stty echo`);
    await expect(screen(page)).toContainText("paste");
    await paste(page, text.replace("line 7 ", "line\x1b\x03 7 "));
    await expect(screen(page)).toContainText(createHash("sha256").update(text).digest("hex"));
  });

  await test.step("it follows the window, draws more than its backlog holds, and passes on Ctrl-C", async () => {
    await enter(page, `clear; echo wat''ching; until [ "$(tput cols)" -lt 70 ]; do sleep 0.05; done; echo nar''row`);
    await expect(screen(page)).toContainText("watching");
    const wide = page.viewportSize() ?? { width: 1440, height: 900 };
    await page.setViewportSize({ width: 500, height: 900 });
    await expect(screen(page)).toContainText("narrow");
    await page.setViewportSize(wide);
    await enter(page, `sh -c 'seq -f %0100g 4000; echo flo""oded; exec sleep 3600'`);
    await expect(screen(page)).toContainText("flooded");
    await page.keyboard.press("Control+c");
    await enter(page, String.raw`clear; kept=$((7*8)); printf '\e[c'; read -rsd c; echo calm $kept`);
    await expect(screen(page)).toContainText("calm 56");
  });

  await test.step("keys whose reply or connection is lost are typed once", async () => {
    let calls = 0;
    const lost: number[] = [];
    await page.route("**/WriteRunInput", async (route) => {
      if (++calls !== 2 && calls !== 4) return route.continue();
      lost.push((await route.fetch()).status());
      return route.abort();
    });
    await enter(page, "echo abcdef-$kept", 12);
    await expect(screen(page)).toContainText("abcdef-56");
    await page.unrouteAll({ behavior: "wait" });
    expect(lost).toContain(200);
    await enter(page, "until [ -e /tmp/go ]; do sleep 0.05; done; echo mean''while");
    await expect(screen(page)).toContainText("mean''while");
    await context.setOffline(true);
    await expect(page.getByText("The connection was lost. The shell goes on")).toBeVisible();
    await sh(runner, id, "touch /tmp/go");
    await enter(page, "echo offline-$kept", 6);
    await context.setOffline(false);
    await expect(screen(page)).toContainText("offline-56");
    expect((await screen(page).innerText()).match(/abcdef-56|meanwhile|offline-56/g)).toEqual(["abcdef-56", "meanwhile", "offline-56"]);
  });

  await test.step("it is the same shell after another tab and a reload", async () => {
    await page.keyboard.press("Control+m");
    await expect(button(page, "Screen reader mode")).toBeFocused();
    await tab(page, "Metrics").click();
    await expect(page.getByText("Limit 96 MiB")).toBeVisible();
    await expectAccessible(page);
    await shoot(page, "metrics");
    await tab(page, "Terminal").click();
    await expect(screen(page)).toContainText("offline-56");
    const replay = new EventEmitter();
    const released = once(replay, "release");
    await page.route("**/AttachRun", (route) => released.then(() => route.continue()), { times: 1 });
    await page.reload();
    await expect(button(page, "End shell")).toBeVisible();
    // The replay holds a question to the terminal, whose answer would be typed into the middle of this line.
    await page.locator(".xterm-screen").click();
    await page.keyboard.insertText("echo reloaded-");
    replay.emit("release");
    await expect(screen(page)).toContainText("offline-56");
    await enter(page, "$kept");
    await expect(screen(page)).toContainText("reloaded-56");
  });

  await test.step("of two windows, the one that typed last answers a question", async () => {
    const second = await context.newPage();
    await second.goto(page.url());
    await expect(screen(second)).toContainText("reloaded-56");
    await enter(second, String.raw`printf '\e[c'; read -rsd c; echo asked-$kept; read -r next; echo "next:$next."`);
    for (const each of [page, second]) await expect(screen(each)).toContainText("asked-56");
    await second.close();
    await enter(page, "mine");
    await expect(screen(page)).toContainText("next:mine.");
  });

  await test.step("it is the same shell after a pause", async () => {
    await button(page, "Pause").click();
    await expect(page.getByText("The shell stands still with its sandbox")).toBeVisible();
    await button(page, "Resume").click();
    await expect(page.getByText("Connected", { exact: true })).toBeVisible();
    await enter(page, "echo resumed-$kept; ls --color /");
    await expect(screen(page)).toContainText("resumed-56");
    await expectAccessible(page);
    await shoot(page, "terminal");
    expect(await running(runner, id)).toHaveLength(1);
  });

  await enter(page, "exit 3");
  await expect(page.getByText("The shell exited with code 3.")).toBeVisible();
  await button(page, "Open a new shell").click();
  await expect(screen(page)).toHaveText(/^\S+\$\s*$/);
  await expect(keys(page)).toBeFocused();
  await enter(page, 'echo "fresh-$kept-$TMOUT" | tee note.txt');
  await expect(screen(page)).toContainText("fresh--1800");
  await button(page, "End shell").click();
  await confirm(page, "End shell");
  await expect.poll(() => running(runner, id)).toEqual([]);

  await button(page, "Extend").click();
  await page.getByLabel("Time to live, from now").selectOption("8 hours");
  await confirm(page, "Extend");
  await expect(page.getByText(/^(8h|7h 5\dm)$/)).toBeVisible();
  await button(page, "Fork").click();
  await confirm(page, "Fork");
  await expect(page).not.toHaveURL(new RegExp(id));
  const copy = /sbx_\w+/.exec(page.url())?.[0] ?? "";
  expect(await sh(runner, copy, "cat note.txt")).toBe("fresh--1800\n");
  await button(page, "Kill").click();
  await confirm(page, "Kill sandbox");
  await expect(page.getByText("This sandbox has ended")).toBeVisible();
  expect([await stateOf(runner, id), await stateOf(runner, copy)]).toEqual(["running", "ended"]);
});

test("files go in and out byte for byte, and an agent's names and output stay text", async ({ page, context, faults, tenant, signIn }) => {
  const runner = await tenant.as("runner");
  const { id } = await runner.post("/v1/sandboxes", { ...small, memoryMib: 128, policy: "egress:\n  allow:\n    - {host: api.tickets.example, methods: [GET]}\n" });
  await sh(runner, id, String.raw`echo '<script>alert(2)</script>' > '${markup}'; touch "$(printf 'bad\377')" "$(printf 'a\342\200\256txt.exe')"
    mkdir many; (cd many; seq -w 230 | xargs touch); ln -s many link; printf '\033[31m%s\033[0m\n' '${markup}'
    curl -s -X DELETE https://api.tickets.example/v1/tickets/7 >/dev/null; setsid python3 -m http.server 8000 >/dev/null 2>&1 & exit 2`);
  await signIn(runner, `/sandboxes/${id}/files`);
  const row = (name: string) => page.getByRole("row").filter({ hasText: name });
  const crumb = (name: string) => page.getByRole("navigation", { name: "Path" }).getByRole("link", { name });

  await expect(row("U+202E")).toBeVisible();
  await expect(row("Not UTF-8")).toBeVisible();
  await expect(row("Not UTF-8").locator("a, button")).toHaveCount(0);
  const content = randomBytes(3 << 20);
  const name = "50% a+b & é#?.bin";
  await page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: content });
  await expect(row(name)).toContainText("3 MiB");
  expect(await sh(runner, id, `sha256sum < '${name}'`)).toContain(createHash("sha256").update(content).digest("hex"));
  expect((await saved(page, button(row(name), "Download"))).content.equals(content)).toBe(true);
  await expectAccessible(page);
  await shoot(page, "files");

  await button(row(name), "Rename").click();
  await page.getByLabel("Name", { exact: true }).fill(markup);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("has that name already");
  await page.getByLabel("Name", { exact: true }).fill("notes.txt");
  await confirm(page, "Rename");

  const devtools = await context.newCDPSession(page);
  await test.step("a drop brings folders, and asks before it replaces", async () => {
    const local = (path: string) => test.info().outputPath(path);
    await mkdir(local("tree/empty"), { recursive: true });
    await Promise.all([writeFile(local("tree/leaf"), "green"), writeFile(local("notes.txt"), "dropped")]);
    const { x = 0, y = 0 } = (await row("many").first().boundingBox()) ?? {};
    const data = { items: [], files: [local("tree"), local("notes.txt")], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) await devtools.send("Input.dispatchDragEvent", { type, x: x + 100, y: y + 10, data });
    await confirm(page, "Replace");
    await expect(row("notes.txt")).toContainText("7 B");
    await expect.poll(() => sh(runner, id, "ls -F tree; cat tree/leaf")).toBe("empty/\nleaf\ngreen");
  });

  await test.step("an upload that is cancelled leaves the old file", async () => {
    const throttle = (uploadThroughput: number) => devtools.send("Network.emulateNetworkConditions", { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput });
    const list = () => sh(runner, id, "ls -A; cat notes.txt");
    const before = await list();
    await devtools.send("Network.enable");
    await throttle(10_000);
    await page.locator("input[type=file]").setInputFiles({ name: "notes.txt", mimeType: "text/plain", buffer: content });
    await confirm(page, "Replace");
    await expect(page.getByRole("list", { name: "Transfers" })).toContainText("KiB of 3 MiB");
    await Promise.all([page.waitForEvent("requestfailed", (request) => request.method() === "PUT"), button(page, "Cancel the upload").click()]);
    await throttle(-1);
    await expect.poll(list).toBe(before);
  });

  await page.getByRole("link", { name: markup }).click();
  await expect(page.getByRole("group", { name: "Preview", exact: true })).toContainText("<script>alert(2)</script>");
  await expect(page.locator("main :is(img, script)")).toHaveCount(0);
  await shoot(page, "file");
  await crumb("workspace").click();
  await page.getByRole("link", { name: "link", exact: true }).click();
  await button(page, "Show more").click();
  await expect(page.locator("tbody tr")).toHaveCount(230);
  const archive = await saved(page, button(page, "Download this folder"));
  expect([archive.name, archive.content.includes("230\0")]).toEqual(["link.tar", true]);
  await crumb("workspace").click();
  await button(row("→"), "Delete").click();
  await confirm(page, "Delete");
  await button(page, "New folder").click();
  await page.getByLabel("Name", { exact: true }).fill("made");
  await confirm(page, "Create folder");
  expect(await sh(runner, id, "ls -d link made many/230")).toBe("made\nmany/230\n");

  await tab(page, "Runs").click();
  await expect(row("1 denial")).toContainText("Exit 2");
  await shoot(page, "runs");
  await row("1 denial").getByRole("link").click();
  await expect(page.getByRole("group", { name: "Output" })).toHaveText(markup);
  await expect(page.getByRole("dialog")).toContainText("DELETE api.tickets.example:443/v1/tickets/7");
  await expect(page.locator("main img")).toHaveCount(0);
  await expectAccessible(page);
  await shoot(page, "run");
  await button(page, "What would allow it").click();
  await expect(page.getByRole("dialog").last()).toContainText("[DELETE]");
  await page.keyboard.press("Escape");
  await button(page, "Close").click();

  await tab(page, "Ports").click();
  await button(page, "Preview port 8000").click();
  await button(page, "Create preview").click();
  const [opened] = await Promise.all([context.waitForEvent("page"), button(page, "Open in a new tab").click()]);
  await expect(opened.getByText("notes.txt")).toBeVisible();
  expect(await opened.evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
  await opened.close();
  expect(faults.take().filter((fault) => !fault.startsWith("request to another origin: http://8000-"))).toEqual([]);
  await button(page, "Done").click();
  await expect(row("http://8000-")).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "ports");
  await button(page, "Delete the preview of port 8000").click();
  await confirm(page, "Delete preview");
  await expect(page.getByText("No previews")).toBeVisible();
});

test("looking runs nothing and wakes nothing, and each role gets only its part", async ({ page, tenant, signIn }) => {
  const runner = await tenant.as("runner");
  await tenant.storeSecret();
  const create = async (more: object) => (await runner.post("/v1/sandboxes", { ...small, ...more })).id;
  const admin = await tenant.as("admin");
  const [idle, agents, labelled] = await Promise.all([
    create({ idlePause: "1s", metadata: { name: "nightly-report" } }),
    create({ policy: ticketsPolicy, metadata: { name: "triage-tickets", team: "support" } }),
    create({ inputs: [{ name: "sales.csv", content: "MSwy", label: "confidential" }], metadata: { name: markup } }),
    admin.put("/v1/policies/risky", { policy: `${ticketsPolicy}risk: [write]\n` }),
  ]);
  await sh(runner, agents, "echo for the task alone");
  const allSandboxes = page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("link");
  const visit = (path: string) => page.goto(tenant.path(`/sandboxes/${path}`));
  const refused: string[] = [];
  page.on("response", (response) => response.status() === 403 && refused.push(response.url()));

  await signIn(runner, `/sandboxes/${labelled}`);
  await expect(page.getByText("The terminal's output is withheld")).toBeVisible();
  await allSandboxes.click();
  await button(page, "New sandbox").click();
  await page.getByRole("combobox", { name: "Policy" }).selectOption("risky");
  await page.getByLabel("CPUs").fill("0.5");
  await page.getByLabel("Memory, MiB").fill("64");
  await button(page, "Create sandbox").click();
  await expect(page.getByText("Waiting for an approval")).toBeVisible();
  const approval = await page.getByRole("link", { name: "View the approval" }).getAttribute("href");
  await shoot(page, "waiting");
  await allSandboxes.click();
  await expect(page.getByText("1 more sandbox waits")).toBeVisible();
  await page.goBack();
  await admin.post(`/v1/approvals/${approval?.split("/").at(-1) ?? ""}/approve`);
  await expect(screen(page)).toContainText("$");

  await signIn("admin", `/sandboxes/${agents}`);
  await expect(button(page, "Open a shell")).toBeVisible();
  await expect(page.getByText("keeps you from approving")).toBeVisible();
  await shoot(page, "start");
  await tab(page, "Policy").click();
  await expect(page.getByText("tickets:write").first()).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "policy");
  await expect.poll(() => stateOf(runner, idle)).toBe("paused");
  await visit(idle);
  for (const [name, what] of [["Terminal", "open a shell"], ["Files", "browse its files"], ["Ports", "reach its ports"]] as const) {
    await tab(page, name).click();
    await expect(page.getByText(`Resume it to ${what}.`)).toBeVisible();
  }
  await tab(page, "Info").click();
  await expect(page.getByText("It pauses after 1 s")).toBeVisible();
  await expectAccessible(page);
  await shoot(page, "info");
  await allSandboxes.click();
  await expect(page.getByRole("row").filter({ hasText: markup })).toContainText("Running");
  await expectAccessible(page);
  await shoot(page, "list");
  await page.getByRole("searchbox").fill("team=support");
  await expect(page.locator("tbody tr")).toHaveText([/triage-tickets/]);
  await expect(page).toHaveURL(/q=team%3Dsupport/);
  expect([await stateOf(runner, idle), await running(runner, agents)]).toEqual(["paused", []]);

  for (const other of [await tenant.newKey("runner"), await tenant.as("auditor")]) {
    await signIn(other, `/sandboxes/${agents}`);
    await expect(page.getByRole("navigation", { name: "Sandbox", exact: true }).getByRole("link")).toHaveText(["Runs", "Metrics", "Ports", "Policy", "Info"]);
    await expect(page.getByRole("button", { name: /Pause|Fork|Kill|Extend/ })).toHaveCount(0);
    await page.getByRole("link", { name: "for the task alone" }).click();
    await expect(page.getByRole("dialog")).toContainText("shown only to its task's key");
    await button(page, "Close").click();
    await tab(page, "Ports").click();
    await expect(page.getByText("No previews")).toBeVisible();
  }
  await visit(`${labelled}/terminal`);
  await expect(page.getByText("Your role does not reach inside sandboxes")).toBeVisible();
  await tab(page, "Metrics").click();
  await expect(page.getByText("memory and disk is withheld")).toBeVisible();
  expect(refused).toEqual([]);
});

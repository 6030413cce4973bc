import { expect, expectAccessible, type Page, type Tenant, test, ticketsPolicy } from "../harness";

type Who = "operator" | "admin" | "runner" | "approver" | "auditor";

const all: Who[] = ["operator", "admin", "runner", "approver", "auditor"];
const admins: Who[] = ["operator", "admin"];
const runners: Who[] = [...admins, "runner"];
const approvers: Who[] = [...admins, "approver"];
const auditors: Who[] = [...admins, "auditor"];

/** The sidebar, in order. */
const sections: [label: string, path: string, roles: Who[]][] = [
  ["Overview", "/", all],
  ["Approvals", "/approvals", all],
  ["Sandboxes", "/sandboxes", all],
  ["Tasks", "/tasks", all],
  ["Artifacts", "/artifacts", all],
  ["Policies", "/policies", all],
  ["Packs", "/packs", all],
  ["Templates", "/templates", all],
  ["Secrets", "/secrets", admins],
  ["Audit log", "/audit", auditors],
  ["Usage", "/usage", [...auditors, "runner"]],
  ["Keys", "/keys", admins],
  ["Members", "/members", admins],
  ["Settings", "/settings", admins],
  ["Tenants", "/tenants", ["operator"]],
  ["Hosts", "/hosts", ["operator"]],
];

interface View {
  path: string;
  /** Its buttons and links that some roles lack, each with those that have it. */
  offers?: Record<string, Who[]>;
  /** Set where no other spec runs axe. */
  axe?: true;
}

/** Gives the tenant a runner's work of each kind, and returns the views of it. */
async function seed(tenant: Tenant): Promise<{ views: View[]; approvalId: string; sandboxId: string }> {
  const [admin, runner] = await Promise.all([tenant.as("admin"), tenant.as("runner"), tenant.storeSecret()]);
  const small = { cpus: 0.5, memoryMib: 64 };
  const [{ id: sandboxId }] = await Promise.all([
    runner.post("/v1/sandboxes", { ...small, policy: ticketsPolicy, ttl: "900s" }),
    runner.post("/v1/runs", { ...small, command: ["sh", "-c", "echo refunded > /outputs/report.txt; curl -s https://files.example/report"] }),
    admin.put("/v1/policies/tickets", { policy: ticketsPolicy }),
  ]);
  const { approvalId, taskId } = await tenant.holdWrite({ sandboxId });
  expect(await admin.cli(["pack", "approve", "python.run", "--isolation", "process"])).toMatchObject({ code: 0 });
  const [artifact] = await runner.list("/v1/artifacts");
  const sandbox = `/sandboxes/${sandboxId}`;
  const views: View[] = [
    { path: "/", offers: { "New sandbox": runners, "Allow…": admins, "All denials": auditors, "All usage": [...auditors, "runner"] } },
    { path: `/approvals/${approvalId}`, offers: { Approve: approvers, Deny: approvers } },
    { path: "/sandboxes", offers: { "New sandbox": runners } },
    { path: `${sandbox}/runs`, offers: { Terminal: runners, Files: runners, Pause: runners, Fork: runners, Kill: runners, Extend: runners }, axe: true },
    ...["metrics", "ports", "policy", "info"].map((tab): View => ({ path: `${sandbox}/${tab}`, axe: true })),
    { path: "/tasks" },
    { path: `/tasks/${taskId}`, offers: { "Stop task": runners, "All activity": auditors } },
    { path: `/artifacts/${artifact?.id}`, offers: { Promote: [...approvers, "runner"], Reject: [...approvers, "runner"] } },
    { path: "/policies", offers: { "New policy": admins, "Standing rules": [...approvers, "auditor"] }, axe: true },
    ...["ceiling", "rego", "rules"].map((tab): View => ({ path: `/policies?tab=${tab}`, offers: { "Save…": admins }, axe: true })),
    { path: "/policies/tickets", offers: { "New sandbox": runners, Save: admins, Delete: admins }, axe: true },
    { path: "/packs/python.run/files", offers: { "Try it": runners, Files: [...approvers, "auditor"], Revoke: admins, "Change terms": admins }, axe: true },
    { path: "/templates", offers: { "Build a template": admins }, axe: true },
    { path: "/templates/base", offers: { "New sandbox": runners, "Build on it": admins }, axe: true },
    { path: "/secrets", axe: true },
    { path: "/audit" },
    { path: "/usage", offers: { Invoice: auditors } },
    { path: "/keys", axe: true },
    { path: "/members" },
    { path: "/settings" },
  ];
  return { views, approvalId, sandboxId };
}

/** Goes to a page of the tenant that is open, without a reload. */
async function move(page: Page, path: string): Promise<void> {
  await page.evaluate(async (path) => {
    history.pushState(null, "", location.pathname.split("/").slice(0, 3).join("/") + path);
    await new Promise(requestAnimationFrame);
  }, path);
}

/** Notes a page's refused calls, and can wait until nothing is loading. */
function watchCalls(page: Page): { refused: string[]; settled: () => Promise<void> } {
  const open = new Set<unknown>();
  const refused: string[] = [];
  page.on("request", (request) => request.headers()["content-type"] === "application/proto" && open.add(request));
  page.on("requestfinished", (request) => open.delete(request));
  page.on("requestfailed", (request) => open.delete(request));
  page.on("domcontentloaded", () => open.clear());
  page.on("response", (response) => [401, 403, 404].includes(response.status()) && refused.push(`${response.status()} ${response.url()}`));
  const loading = async () => (await page.locator("main [aria-busy=true]").count()) + open.size;
  return { refused, settled: () => expect.poll(loading, { intervals: [10, 25] }).toBe(0) };
}

/** Calls the API as the page itself would, and returns the status. */
function callFrom(page: Page, method: string, path: string, tenant: string): Promise<number> {
  return page.evaluate(async ({ method, path, tenant }) => {
    const headers = { "Glovebox-Console": localStorage.getItem("glovebox.proof") ?? "", "Glovebox-Tenant": tenant, "Content-Type": "application/json" };
    return (await fetch(path, { method, headers, body: method === "POST" ? "{}" : undefined })).status;
  }, { method, path, tenant });
}

test("each role sees and can do only its part, and every page is accessible", async ({ page, tenant, signIn }) => {
  test.slow();
  const { views, approvalId, sandboxId } = await seed(tenant);
  const main = page.getByRole("main");
  const calls = watchCalls(page);
  const approve = `/v1/approvals/${approvalId}/approve`;
  const forbidden: Record<Who, [method: string, path: string, status: number]> = {
    // An operator runs the instance, and has no part in another tenant's work.
    operator: ["POST", approve, 404],
    admin: ["GET", "/v1/hosts", 403],
    runner: ["POST", approve, 403],
    approver: ["DELETE", `/v1/sandboxes/${sandboxId}`, 403],
    auditor: ["POST", approve, 403],
  };

  async function expectView(who: Who, { path, offers = {}, axe }: View): Promise<void> {
    await move(page, path);
    await calls.settled();
    const names = Object.keys(offers);
    const offered = async () => {
      const texts = await main.locator("button:visible, a:visible").allTextContents();
      // A button may end in the key that presses it.
      return names.filter((name) => texts.some((text) => new RegExp(`^${name} ?[A-Z]?$`).test(text)));
    };
    await expect.poll(offered, { message: `what ${path} offers` }).toEqual(names.filter((name) => offers[name]?.includes(who)));
    await expect(main.getByText(/You may not see this|Not found|could not be loaded/i), path).toHaveCount(0);
    if (axe && who === "admin") await expectAccessible(page);
  }

  for (const who of all) {
    await test.step(who, async () => {
      const [own, other] = who === "operator" ? ["default", tenant.name] : [tenant.name, "default"];
      const closed = sections.filter(([, , roles]) => !roles.includes(who));
      await signIn(who);
      calls.refused.length = 0;
      const labels = sections.filter((section) => !closed.includes(section)).map(([label]) => new RegExp(`^${label}(\\d+ pending)?$`));
      await expect(page.getByRole("navigation", { name: "Main" }).getByRole("link")).toHaveText(labels);
      await page.keyboard.press("Control+k");
      await expect(page.getByRole("listbox", { name: "Pages" }).getByRole("option")).toHaveText(labels);
      if (who === "admin") await expectAccessible(page);
      await page.getByRole("combobox", { name: "A page or an id" }).fill("templ");
      await page.keyboard.press("Enter");
      await expect(page).toHaveURL(`/console/${own}/templates`);

      // The operator's other pages are an admin's.
      const open = who === "operator" ? [{ path: "/tenants", offers: { "New tenant": [who] } }, { path: "/hosts" }] : views;
      for (const view of open.filter(({ path }) => !closed.some(([, root]) => path.startsWith(root)))) await expectView(who, view);
      for (const [label, path] of closed) {
        await move(page, path);
        await expect(main).toContainText(`${label}You may not see thisYour role here is ${who}.`);
      }
      if (who === "admin") await expectAccessible(page);
      expect(calls.refused, "calls that the pages made").toEqual([]);

      const [method, path, status] = forbidden[who];
      expect(await callFrom(page, "GET", "/v1/sandboxes", own)).toBe(200);
      expect(await callFrom(page, method, path, own), `${method} ${path}`).toBe(status);
      expect(await callFrom(page, "GET", "/v1/sandboxes", other), `a call in ${other}`).toBe(403);
    });
  }

  await page.goto("/console/default/sandboxes");
  await expect(page.getByRole("heading", { name: "No access to default" })).toBeVisible();
  await expect(page.getByRole("navigation")).toHaveCount(0);
  await expectAccessible(page);

  // The log also has refused streams, whose status is 200.
  const admin = await tenant.as("admin");
  const denied = async () => (await admin.list<{ details: { procedure: string } }>("/v1/audit/entries?type=call.denied")).map(({ details }) => details.procedure.split("/").at(-1)).sort();
  await expect.poll(denied).toEqual(["Approve", "Approve", "KillSandbox", "ListHosts"]);
  expect([await admin.get(`/v1/approvals/${approvalId}`), await admin.get(`/v1/sandboxes/${sandboxId}`)]).toMatchObject([{ state: "pending" }, { state: "running" }]);
});

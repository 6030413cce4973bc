import { expect, test, ticketsSecret } from "../harness";
import { violations } from "../harness/looks";

test("a held write reaches the upstream only once it is approved", async ({ tenant }) => {
  const { approvalId, taskId } = await tenant.holdWrite({ body: "hello" });
  expect(taskId).not.toBe("");
  expect(await tenant.arrivals()).toEqual([]);
  const approver = await tenant.as("approver");
  expect(await approver.cli(["approval", "approve", approvalId])).toMatchObject({ code: 0 });
  await expect.poll(() => tenant.arrivals()).toEqual([{ method: "POST", path: "/v1/tickets", authorization: `Bearer ${ticketsSecret}`, body: "hello" }]);
});

// Every other spec relies on these checks finding nothing.
test("a page's faults are noticed", async ({ page, faults }) => {
  await page.route("**/faulty", (route) =>
    route.fulfill({
      contentType: "text/html",
      headers: { "Content-Security-Policy": "img-src 'none'" },
      body: `<!doctype html><html lang="en"><title>Faulty</title>
        <style>body { background: white } @media (prefers-color-scheme: dark) { p { color: #eee } }</style>
        <p>Faint in the dark</p><img src="/picture.png">
        <script>alert("hello"); fetch("http://elsewhere.localhost/").catch(() => {}); throw new Error("broken")</script>`,
    }),
  );
  await page.route("http://elsewhere.localhost/", (route) => route.abort());
  await page.goto("/faulty");
  expect((await violations(page)).map((found) => found.split(":")[0])).toEqual(["image-alt (light)", "color-contrast (dark)"]);
  const kinds = new Set<string | undefined>();
  const collect = () => faults.take().reduce((all, fault) => all.add(fault.split(":")[0]), kinds);
  await expect.poll(collect).toEqual(new Set(["dialog", "page error", "request to another origin", "content security policy violated"]));
});

// Visits two previews in Chromium, and prints as JSON what came of each step.
const http = require("node:http");
const process = require("node:process");

const { modules, chromium, first, second } = JSON.parse(process.argv[2]);

const cacheable = "/headers?Cache-Control=max-age=60&Access-Control-Allow-Origin=*";
const shown = (page) => page.locator("#out.done").textContent();

// pry runs in the second preview's page, and tries each way into the first.
async function pry(origin) {
  const attempt = (path, options) => fetch(origin + path, { credentials: "include", ...options }).then((reply) => reply.text(), () => "refused");
  const read = await attempt("/pried");
  await attempt("/pried", { mode: "no-cors" });
  await attempt("/pried", { mode: "no-cors", method: "POST", body: "x" });
  const socket = await new Promise((resolve) => {
    const opened = new globalThis.WebSocket(origin.replace("http", "ws") + "/socket?pried");
    opened.onopen = () => resolve("open");
    opened.onerror = () => resolve("refused");
  });
  await new Promise((resolve) => {
    const frame = globalThis.document.createElement("iframe");
    frame.onload = resolve;
    frame.src = origin + "/pried";
    globalThis.document.body.append(frame);
  });
  return `${read}, ${socket}`;
}

async function browse(browser, embedder) {
  const seen = {};
  const page = await browser.newPage();
  seen.withoutToken = `${(await page.goto(first.origin)).status()} ${await page.textContent("body")}`;

  await page.goto(first.url);
  seen.page = await shown(page);
  seen.address = page.url();
  seen.cookie = await page.evaluate("document.cookie");
  seen.post = await page.evaluate(`fetch("/", {method: "POST", body: "x"}).then((reply) => String(reply.status))`);
  seen.worker = await page.evaluate(`navigator.serviceWorker.register("/headers?Content-Type=text/javascript").then(() => "installed", () => "refused")`);

  await page.evaluate((path) => fetch(path).then((reply) => reply.text()), cacheable);
  await page.goto(second.url);
  seen.cached = await page.evaluate((url) => fetch(url, { cache: "force-cache" }).then(() => "read", () => "refused"), first.origin + cacheable);
  seen.pried = await page.evaluate(pry, first.origin);

  await page.goto(`http://127.0.0.1:${embedder.address().port}/`);
  seen.frame = await shown(page.frameLocator("iframe"));
  return seen;
}

async function main() {
  const embedder = http.createServer((_, reply) => reply.setHeader("Content-Type", "text/html").end(`<iframe src="${first.url}"></iframe>`));
  await new Promise((resolve) => embedder.listen(0, "127.0.0.1", resolve));
  const browser = await require(modules + "/playwright-core").chromium.launch({
    executablePath: chromium,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  try {
    process.stdout.write(JSON.stringify(await browse(browser, embedder)));
  } finally {
    await browser.close();
    embedder.close();
  }
}

main();

// test/sdk runs this with GLOVEBOX_URL, GLOVEBOX_KEY, and SECURE_URL for the same API behind TLS.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { test } from "node:test";

import { Client, UnavailableError } from "../dist/index.js";

const unanswered = (error) => error instanceof UnavailableError && /nothing answers/.test(error.message);

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

test("what is not Glovebox is an error", async (t) => {
  const server = http.createServer((_, response) => response.end("<html>"));
  const url = `http://${await listen(t, server)}`;
  await assert.rejects(new Client({ url }).run("true"), { code: "unknown", message: /did not answer as Glovebox/ });
  await once(server.close(), "close");
  await assert.rejects(new Client({ url }).run("true"), unanswered);
});

test("a TLS connection sends at once and is probed, and needs a trusted certificate", async (t) => {
  const url = process.env.SECURE_URL;
  const settings = ["setNoDelay", "setKeepAlive"].map((name) => t.mock.method(net.Socket.prototype, name).mock);
  const events = await new Client({ url }).events();
  assert.deepEqual(settings.map(({ calls }) => calls.at(-1)?.arguments[0]), [true, true]);
  events.close();
  await assert.rejects(new Client({ url, agent: new https.Agent({ ca: [] }) }).run("true"), { code: "unknown", message: /certificate/ });
});

test("a handshake that stalls times out", async (t) => {
  const server = net.createServer((socket) => socket.resume());
  const url = `https://${await listen(t, server)}`;
  const timers = t.mock.method(globalThis, "setTimeout").mock;
  const call = new Client({ url, retryForMs: 0 }).run("true");
  const [socket] = await once(server, "connection");
  await once(socket, "data");
  const dial = timers.calls.find((each) => each.arguments[1] === 10_000);
  assert.ok(!dial.result._destroyed, "the timer ended before the handshake");
  dial.arguments[0]();
  await assert.rejects(call, unanswered);
});

test("a call with one attempt avoids a connection that was closed while the program was busy", async (t) => {
  const api = new URL(process.env.GLOVEBOX_URL);
  const sockets = [];
  const closeAll = () => sockets.splice(0).forEach((socket) => socket.destroy());
  t.after(closeAll);
  const relay = net.createServer((near) => {
    const far = net.connect(api.port, api.hostname);
    sockets.push(near, far);
    near.pipe(far).pipe(near);
  });
  const sandbox = await new Client({ url: `http://${await listen(t, relay)}` }).sandboxes.create();
  closeAll();
  await sandbox.files.write("a", ["streamed"]);
  closeAll();
  await sandbox.files.move("a", "b");
  assert.equal(await sandbox.files.readText("b"), "streamed");
  await sandbox.kill();
});

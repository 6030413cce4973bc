// A thread that reads the keeper's requests and hands them to the kernel's, which may be too busy to notice an interrupt.
"use strict";
const { isMainThread, parentPort } = require("node:worker_threads");

const { Atomics } = globalThis;
const REQUESTS_FD = 4;
/** How long the kernel's thread has to take an interrupt, in milliseconds, before what it runs is stopped. */
const PATIENCE = 100;
const [SENT, TAKEN, STOPPING] = [0, 1, 2];

/** Tells the listener that an interrupt has arrived. If that is too late, it waits to be stopped in place of later code. */
exports.acknowledge = (state) => {
  if (Atomics.compareExchange(state, 0, SENT, TAKEN) === STOPPING) {
    while (Atomics.load(state, 0) === STOPPING);
  }
  Atomics.notify(state, 0);
};

async function stopRunningCode() {
  const session = new (require("node:inspector").Session)();
  session.connectToMainThread();
  // Code that waits for a subprocess cannot be stopped, and may have started that one since the keeper's signal.
  const again = setInterval(() => process.kill(-process.pid, "SIGINT"), PATIENCE);
  await new Promise((resolve) => session.post("Runtime.terminateExecution", resolve));
  clearInterval(again);
  session.disconnect();
}

async function interrupt(request) {
  for (;;) {
    const state = new Int32Array(new SharedArrayBuffer(4));
    parentPort.postMessage({ ...request, state });
    Atomics.wait(state, 0, SENT, PATIENCE);
    if (Atomics.compareExchange(state, 0, SENT, STOPPING) === TAKEN) return;
    await stopRunningCode();
    Atomics.store(state, 0, TAKEN);
  }
}

async function listen() {
  const input = new (require("node:net").Socket)({ fd: REQUESTS_FD, readable: true, writable: false });
  const lines = require("node:readline").createInterface({ input });
  parentPort.postMessage({ ready: true });
  for await (const line of lines) {
    const request = JSON.parse(line);
    if (request.interrupt) await interrupt(request);
    else parentPort.postMessage(request);
  }
}

if (!isMainThread) listen();

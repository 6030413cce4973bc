// What the kernel says to the keeper. Every write blocks and keeps no state, since an interrupt may cut it short.
"use strict";
const { Buffer } = require("node:buffer");
const fs = require("node:fs");
const process = require("node:process");
const { Writable } = require("node:stream");

const { Atomics, JSON } = globalThis;
const RECEIPTS_FD = 3;
const MESSAGES_FD = 5;
const MAX_MESSAGE_BYTES = 30 << 20;

const pause = new Int32Array(new SharedArrayBuffer(4));

function writeAll(fd, bytes) {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += fs.writeSync(fd, bytes, done);
    } catch (error) {
      // A subprocess may have made the pipe non-blocking.
      if (error.code !== "EAGAIN" && error.code !== "EINTR") throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
}

const line = (message) => Buffer.from(`\n${JSON.stringify(message)}\n`);

exports.ready = () => writeAll(MESSAGES_FD, Buffer.from("\n"));

exports.send = (message) => writeAll(MESSAGES_FD, line(message));

let shown = 0;

/** Sends a result, and waits until the keeper has passed it on. */
exports.show = (result) => {
  const receipt = `#${++shown}`;
  const whole = line({ receipt, result });
  writeAll(MESSAGES_FD, whole.length > MAX_MESSAGE_BYTES ? line({ receipt }) : whole);
  const buffer = Buffer.alloc(256);
  for (let seen = ""; !seen.endsWith(`${receipt}\n`); ) {
    try {
      const count = fs.readSync(RECEIPTS_FD, buffer);
      if (count === 0) return;
      seen += buffer.toString("latin1", 0, count);
    } catch (error) {
      if (error.code !== "EINTR") throw error;
    }
  }
};

/** Replaces Node's streams, which would hoard what a slow reader has not taken. */
exports.takeStandardStreams = () => {
  for (const [name, fd] of [
    ["stdout", 1],
    ["stderr", 2],
  ]) {
    const write = (data, encoding, done) => {
      if (typeof encoding === "function") [encoding, done] = [undefined, encoding];
      writeAll(fd, typeof data === "string" ? Buffer.from(data, encoding) : data);
      if (done) process.nextTick(done);
      return true;
    };
    const stream = Object.assign(new Writable({ autoDestroy: false, emitClose: false }), { fd, write, _isStdio: true });
    stream.end = (data) => {
      if (data && typeof data !== "function") write(data);
      process.nextTick(() => stream.emit("finish"));
      return stream;
    };
    Object.defineProperty(process, name, { value: stream, configurable: true, enumerable: true });
  }
  // Otherwise the console leaves a callback for each line, and a loop that prints fills the memory.
  console._ignoreErrors = false;
};

import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import tar from "tar-stream";

import { unpack } from "../dist/unpack.js";

/** Each entry is a type, a name, and a file's content or a link's target. */
function archive(...entries) {
  const packed = tar.pack();
  for (const [type, name, text = ""] of entries) {
    if (type === "file") packed.entry({ name, mode: 0o7755 }, text);
    else packed.entry({ type, name, mode: 0o7755, linkname: text });
  }
  packed.finalize();
  return packed;
}

/** Returns a target with links to a folder beside it, and a check that only the target has changed. */
function scene(t) {
  const world = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "unpack-")));
  t.after(() => fs.rmSync(world, { recursive: true }));
  const [target, outside] = [join(world, "target"), join(world, "outside")];
  for (const folder of [target, outside]) fs.mkdirSync(folder);
  fs.writeFileSync(join(outside, "secret"), "secret");
  fs.symlinkSync("../outside", join(target, "out"));
  fs.linkSync(join(outside, "secret"), join(target, "shared"));
  function check(folder = target) {
    assert.deepEqual([fs.readdirSync(world), fs.readdirSync(outside)], [["outside", "target"], ["secret"]]);
    assert.equal(fs.readFileSync(join(outside, "secret"), "utf8"), "secret");
    for (const name of fs.readdirSync(folder)) {
      const path = join(folder, name);
      const info = fs.lstatSync(path);
      assert.ok(!name.startsWith(".glovebox-") && (info.mode & 0o7000) === 0, path);
      if (info.isDirectory()) check(path);
      const planted = folder === target && (name === "shared" || (info.isSymbolicLink() && fs.readlinkSync(path) === "../outside"));
      if (planted || !fs.existsSync(path)) continue;
      assert.ok(`${fs.realpathSync.native(path)}/`.startsWith(`${target}/`), `${path} leads outside`);
      assert.notEqual(info.ino, fs.statSync(join(outside, "secret")).ino, path);
    }
  }
  return { target, check };
}

test("what would leave the folder is skipped", async (t) => {
  const { target, check } = scene(t);
  const refused = [
    ["file", "../outside/secret", "x"],
    ["file", join(dirname(target), "outside/secret"), "x"],
    ["file", "out/secret", "x"],
    ["link", "hard", "shared"],
    ["link", "hard", "../outside/secret"],
    ["symlink", "up", ".."],
    ["symlink", "late", "self/.."],
    ["fifo", "pipe"],
    ["symlink", "early", "self/out"],
  ];
  const fine = [["symlink", "self", "."], ["file", "shared", "new"], ["link", "a/twin", "shared"]];
  const skipped = await unpack(target, archive(...refused, ...fine));
  assert.deepEqual(skipped.map(({ path }) => path), refused.map(([, name]) => name));
  assert.equal(fs.readFileSync(join(target, "self/a/twin"), "utf8"), "new");
  check();
});

test("no random archive changes what is outside", async (t) => {
  let seed = 1;
  const pick = (...choices) => choices[(seed = (seed * 48271) % 0x7fffffff) % choices.length];
  const path = () => Array.from({ length: pick(1, 1, 2, 3) }, () => pick("a", "a", "b", "b", ".", "..", "out", "shared", "secret")).join("/");
  for (let round = 0; round < 60; round++) {
    const { target, check } = scene(t);
    const entries = Array.from({ length: 8 }, () => [pick("file", "directory", "symlink", "symlink", "link"), path(), path()]);
    await unpack(target, archive(...entries)).catch((error) => assert.match(error.message, /^cannot replace/));
    check();
  }
});

test("a name that is not UTF-8 is skipped", async (t) => {
  const { target } = scene(t);
  const skipped = await unpack(target, archive(["file", "q\uFFFD"], ["symlink", "link", "q\uFFFD"]));
  assert.deepEqual([skipped.map(({ path }) => path), fs.readdirSync(target)], [["q\uFFFD", "link"], ["out", "shared"]]);
});

test("an archive that breaks off leaves no part of a file", async (t) => {
  const { target, check } = scene(t);
  const whole = await buffer(archive(["file", "big", "x".repeat(5000)]));
  await assert.rejects(unpack(target, [whole.subarray(0, 3000)]), { code: "data_loss" });
  assert.ok(!fs.existsSync(join(target, "big")));
  check();
});

// Compiles src into dist; arguments go to tsc. npm runs this for `npm pack`, and to install from a
// folder or a git URL, but first installs this package's own dependencies for none of those.
import { execSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";

process.chdir(import.meta.dirname);
const lock = readFileSync("package-lock.json", "utf8");
const installed = "node_modules/.glovebox-lock";
const tsc = "node_modules/typescript/bin/tsc";
// Standard output belongs to the npm that called, which may be writing JSON there.
const stdio = ["ignore", process.stderr, process.stderr];

if (![installed, tsc].every(existsSync) || readFileSync(installed, "utf8") !== lock) {
  // The flags undo what the calling npm passes down.
  const here = "--prefix=. --global=false --dry-run=false --package-lock --include=dev --include=optional";
  execSync(`npm ci ${here} --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error`, { stdio });
  writeFileSync(installed, lock);
}
const args = process.argv.slice(2);
if (args.length === 0) rmSync("dist", { recursive: true, force: true });
process.exitCode = spawnSync(process.execPath, [tsc, ...args], { stdio }).status ?? 1;

// The JavaScript kernel. Cells run in this thread's global scope; listener.cjs brings them, and stops a busy one.
"use strict";
const Module = require("node:module");
const path = require("node:path");
const process = require("node:process");
const url = require("node:url");
const util = require("node:util");
const v8 = require("node:v8");
const vm = require("node:vm");
const { Worker } = require("node:worker_threads");

const forms = require("./forms.cjs");
const keeper = require("./keeper.cjs");
const { acknowledge } = require("./listener.cjs");
const { rewrite } = require("./rewrite.cjs");

// A cell may declare any of these names.
const { Object, Promise, String } = globalThis;

/** The cell whose work the running code is. */
let origin;
/** The cell that has not been answered yet. */
let current;

// A promise belongs to the cell that made it, by a private field, which is quick and never printed.
// With AsyncLocalStorage, Node would abort when a callback is stopped.
class Stamp extends function (promise) {
  return promise;
} {
  #origin = origin;
  static of = (promise) => (#origin in promise ? promise.#origin : undefined);
}
v8.promiseHooks.createHook({
  init: (promise) => void (origin && new Stamp(promise)),
  before: (promise) => void (origin = Stamp.of(promise)),
  after: () => void (origin = undefined),
});

let given = { ...process.env };
const hidden = new Map();

/** Gives a cell the variables of its run, and leaves alone those that cells have set. */
function applyVariables(env) {
  for (const name of Object.keys(given).filter((name) => !Object.hasOwn(env, name))) {
    delete process.env[name];
    if (hidden.has(name)) process.env[name] = hidden.get(name);
    hidden.delete(name);
  }
  for (const [name, value] of Object.entries(env)) {
    if (!Object.hasOwn(given, name) && Object.hasOwn(process.env, name)) hidden.set(name, process.env[name]);
    if (given[name] !== value) process.env[name] = value;
  }
  given = env;
}

const never = () => new Promise(() => {});

/** Stands behind each `await` of a cell, so that an interrupted one never goes on. */
function awaited(value) {
  const cell = origin;
  if (cell?.interrupted) return never();
  if (!cell || cell !== current) return value;
  return Promise.resolve(value).then(
    (result) => (cell.interrupted ? never() : result),
    (error) => (cell.interrupted ? never() : Promise.reject(error)),
  );
}

async function* iterated(values) {
  for await (const value of values) yield await awaited(value);
}

const script = path.join(process.cwd(), "[cell]");
const cellModule = new Module(script);
cellModule._compile("module.exports = (name, options) => import(name, options);", script);
const cellRequire = Module.createRequire(script);
const importHere = cellModule.exports;

/** Imports from the kernel's folder, and then, as `require` does, from NODE_PATH. */
async function imported(name, options) {
  try {
    return await importHere(name, options);
  } catch (error) {
    if (error?.code !== "ERR_MODULE_NOT_FOUND") throw error;
    let file;
    try {
      file = cellRequire.resolve(name);
    } catch {
      throw error;
    }
    return importHere(url.pathToFileURL(file).href, options);
  }
}

/** Makes a name a plain global variable, also where Node has one that cannot be assigned. */
function declare(name) {
  const known = Object.getOwnPropertyDescriptor(globalThis, name);
  if (!known || (known.configurable && !known.writable)) {
    Object.defineProperty(globalThis, name, { value: globalThis[name], writable: true, configurable: true });
  }
}

async function evaluate(code, filename) {
  const { names, functions, body } = rewrite(code, filename);
  const first = new vm.Script(functions, { filename, lineOffset: -1 });
  const rest = new vm.Script(body, { filename, lineOffset: -1 });
  names.forEach(declare);
  first.runInThisContext({ displayErrors: false });
  const value = await awaited(rest.runInThisContext()());
  if (value !== undefined) keeper.show({ main: true, forms: forms.of(value) });
}

function describe(thrown) {
  if (!util.types.isNativeError(thrown) && !(thrown instanceof Error)) {
    const message = typeof thrown === "string" ? thrown : util.inspect(thrown);
    return { name: "Error", message: forms.abridge(message), traceback: forms.abridge(`Uncaught ${message}`) };
  }
  const own = (line) => /^\s+at /.test(line) && (line.includes(__dirname) || /node:(vm|events|internal)/.test(line));
  const lines = util.inspect(thrown).split("\n");
  // The last frame's line also opens the error's properties.
  const traceback = lines.flatMap((line) => (own(line) ? (line.endsWith(" {") ? ["{"] : []) : [line])).join("\n");
  return { name: String(thrown.name), message: forms.abridge(String(thrown.message)), traceback: forms.abridge(traceback) };
}

function answer(cell, error) {
  if (cell !== current) return;
  keeper.send({ number: cell.number, ended: true, error });
  current = undefined;
}

async function execute({ number, code, env }) {
  const cell = (current = { number, interrupted: false });
  applyVariables(env);
  try {
    origin = cell;
    const evaluated = evaluate(code, `<cell ${number}>`);
    origin = undefined;
    await evaluated;
    answer(cell);
  } catch (thrown) {
    let error = { name: "Error", message: "the cell threw a value that cannot be described", traceback: "" };
    try {
      error = describe(thrown);
    } finally {
      answer(cell, error);
    }
  }
}

function interrupt({ number, state }) {
  acknowledge(state);
  origin = undefined; // Stopped code has left its own.
  if (current?.number !== number) return;
  current.interrupted = true;
  answer(current, { name: "Interrupted", message: "the cell was interrupted", traceback: "" });
}

keeper.takeStandardStreams();
Object.defineProperty(globalThis, "__glovebox", { value: { awaited, iterated, imported } });
Object.assign(globalThis, {
  require: cellRequire,
  display: (value, mediaType) => keeper.show({ forms: mediaType ? forms.as(value, mediaType) : forms.of(value) }),
});
process.on("SIGINT", () => {}); // It is for subprocesses.
process.on("uncaughtException", (thrown) => process.stderr.write(`${describe(thrown).traceback}\n`));

const listener = new Worker(path.join(__dirname, "listener.cjs"), { execArgv: [], env: {} });
listener.on("message", (request) => {
  if (request.ready) keeper.ready();
  else if (request.interrupt) interrupt(request);
  else execute(request);
});
listener.on("error", (error) => {
  process.stderr.write(`${util.inspect(error)}\n`);
  process.exit(1);
});
process.execArgv = [];
process.argv.length = 1;

import {
  Client,
  type Command,
  type CommandOptions,
  type Copied,
  type Kernel,
  type Language,
  type Process,
  Sandbox,
  type SandboxOptions,
  type Signal,
  type Value,
  type Watch,
} from "glovebox";

type Texts = "sandbox" | "process" | "stream" | "kernel" | "id" | "name" | "path" | "destination" | "local" | "text" | "until" | "code";

/** Each operation has only some of these. The SDK's own options pass through under their own names. */
export interface Args extends Record<Texts, string>, Pick<CommandOptions, "env" | "user"> {
  command: Command;
  policy: string;
  signal: Signal;
  language: Language;
  port: number;
  rows: number;
  columns: number;
  ttl?: number;
  timeout?: number;
  retryFor?: number;
  hex?: boolean;
  inputs?: ({ name: string; text: string } | { inputId: string })[];
  onWaiting?: "approve" | "deny" | "abandon";
  onOutput?: "collect" | "abandon" | "interrupt";
}

export const abandoned = new Error("abandoned");

let client: Client;
const processes = new Map<string, Process>();
const kernels = new Map<string, Kernel>();
const streams = new Map<string, { watch: Watch<{ type: string }>; events: AsyncIterator<{ type: string }> }>();

function find<Handle>(handles: Map<string, Handle>, id: string): Handle {
  const handle = handles.get(id);
  if (!handle) throw new Error(`nothing has the id ${id}`);
  return handle;
}

function keep<Handle extends { id: string }>(handles: Map<string, Handle>, handle: Handle): object {
  handles.set(handle.id, handle);
  return { id: handle.id };
}

function keepStream(watch: Watch<{ type: string }>): object {
  const id = `stream-${streams.size}`;
  streams.set(id, { watch, events: watch[Symbol.asyncIterator]() });
  return { id };
}

const ms = (seconds: number | undefined): number | undefined => seconds && seconds * 1000;
const hex = (bytes: Uint8Array | undefined): string => Buffer.from(bytes ?? []).toString("hex");
const skipped = (copied: Copied): object => ({ skipped: copied.skipped.map(({ path }) => path).sort() });

async function all(list: AsyncIterable<unknown>): Promise<object> {
  const items = [];
  for await (const item of list) items.push(item);
  return { items };
}

async function box(a: Args): Promise<Sandbox> {
  const sandbox = await Sandbox.connect(a.sandbox, { client });
  return a.user ? sandbox.asUser(a.user) : sandbox;
}

/** Returns the SDK's options, and what their callbacks see. */
function prepare(a: Args): [SandboxOptions & CommandOptions, { waited: number; streamedStdout: string; streamedStderr: string }] {
  const seen = { waited: 0, streamedStdout: "", streamedStderr: "" };
  const controller = new AbortController();
  const onWaiting = async (id: string): Promise<void> => {
    seen.waited++;
    if (a.onWaiting === "approve") await client.approvals.approve(id);
    if (a.onWaiting === "deny") await client.approvals.deny(id, { comment: "not today" });
    if (a.onWaiting === "abandon") controller.abort(abandoned);
  };
  const callbacks = {
    onStdout: (text: string) => (a.onOutput === "abandon" ? controller.abort(abandoned) : (seen.streamedStdout += text)),
    onStderr: (text: string) => (seen.streamedStderr += text),
  };
  const inputs = a.inputs?.map((input) => ("text" in input ? { ...input, content: input.text } : input));
  return [{ ...a, ...(a.onOutput && callbacks), inputs, onWaiting, signal: controller.signal, ttlMs: ms(a.ttl), timeoutMs: ms(a.timeout) }, seen];
}

const options = (a: Args): SandboxOptions & CommandOptions => prepare(a)[0];

function marked(value: Value | undefined): unknown {
  if (typeof value === "number" || typeof value === "bigint") return `#${value}`;
  if (Array.isArray(value)) return value.map(marked);
  return value && typeof value === "object" ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, marked(item)])) : value;
}

export const operations: Record<string, (a: Args) => unknown> = {
  client(a) {
    Object.assign(process.env, a.env);
    try {
      client = new Client({ ...a, retryForMs: ms(a.retryFor) });
    } finally {
      for (const name in a.env) Reflect.deleteProperty(process.env, name);
    }
  },
  async create(a) {
    const [given, seen] = prepare(a);
    return { ...(await (await Sandbox.create({ ...given, client })).info()), ...seen };
  },
  async scoped() {
    await using sandbox = await Sandbox.create({ client });
    return { id: sandbox.id };
  },
  "sandboxes.list": () => all(client.sandboxes.list()),
  "sandbox.info": async (a) => (await box(a)).info(),
  "sandbox.kill": async (a) => (await box(a)).kill(),
  "sandbox.pause": async (a) => (await box(a)).pause(),
  "sandbox.resume": async (a) => (await box(a)).resume(),
  "sandbox.extend": async (a) => (await box(a)).extend(ms(a.ttl) ?? 0),
  "sandbox.fork": async (a) => ({ id: (await (await box(a)).fork()).id }),
  "sandbox.snapshot": async (a) => (await box(a)).snapshot(options(a)),
  "sandbox.add_input": async (a) => (await box(a)).addInput(a.name, a.text, options(a)),
  "sandbox.ports": async (a) => ({ items: await (await box(a)).ports() }),
  "sandbox.preview": async (a) => (await box(a)).preview(a.port),
  "sandbox.previews": async (a) => all((await box(a)).previews()),

  async run(a) {
    const [given, seen] = prepare(a);
    const run = await (a.sandbox ? await box(a) : client).run(a.command, given);
    return { ...run, ...seen, stdoutHex: a.hex && hex(run.stdoutBytes) };
  },
  start: async (a) => keep(processes, await (await box(a)).start(a.command, options(a))),
  attach: async (a) => keep(processes, await client.attach(a.process, options(a))),
  async "process.read"(a) {
    let text = "";
    for await (const output of find(processes, a.process)) {
      if (output.stream === "stdout" && (text += output.text).includes(a.until)) return { text };
    }
    throw new Error(`the output ended as ${text}`);
  },
  "process.write": (a) => find(processes, a.process).write(a.text),
  "process.close_stdin": (a) => find(processes, a.process).closeStdin(),
  "process.resize": (a) => find(processes, a.process).resize(a.rows, a.columns),
  "process.signal": (a) => find(processes, a.process).signal(a.signal),
  "process.detach": (a) => find(processes, a.process).detach(),
  "process.wait": (a) => find(processes, a.process).wait(),
  "runs.list": async (a) => all((await box(a)).runs()),

  "files.write": async (a) => (await box(a)).files.write(a.path, a.text, options(a)),
  "files.read": async (a) => ({ text: await (await box(a)).files.readText(a.path) }),
  "files.stat": async (a) => (await box(a)).files.stat(a.path),
  "files.list": async (a) => all((await box(a)).files.list(a.path)),
  "files.make_folder": async (a) => (await box(a)).files.makeFolder(a.path),
  "files.move": async (a) => (await box(a)).files.move(a.path, a.destination),
  "files.remove": async (a) => (await box(a)).files.remove(a.path, options(a)),
  "files.upload": async (a) => (await box(a)).files.upload(a.local, a.path),
  "files.download": async (a) => (await box(a)).files.download(a.path, a.local, options(a)),
  "files.upload_folder": async (a) => skipped(await (await box(a)).files.uploadFolder(a.local, a.path)),
  "files.download_folder": async (a) => skipped(await (await box(a)).files.downloadFolder(a.path, a.local, options(a))),
  "files.watch": async (a) => keepStream(await (await box(a)).files.watch(a.path)),
  events: async (a) => keepStream(await client.events({ sandboxId: a.sandbox })),
  async "stream.read"(a) {
    const items = [];
    while (items.at(-1)?.type !== a.until) {
      const next = await find(streams, a.stream).events.next();
      if (next.done) throw new Error("the stream ended silently");
      items.push(next.value);
    }
    return { items };
  },
  "stream.close": (a) => find(streams, a.stream).watch.close(),

  async cell(a) {
    const [given, seen] = prepare(a);
    const interrupts = a.onOutput === "interrupt";
    const running = await (a.kernel ? find(kernels, a.kernel) : await box(a)).startCell(a.code, interrupts ? {} : given);
    if (interrupts) {
      await running[Symbol.asyncIterator]().next();
      await running.interrupt();
    }
    const cell = await running.wait();
    const results = cell.results.map(({ png, table }) => ({ pngHex: hex(png?.subarray(0, 8)), table: { ...table, rows: marked(table?.rows) } }));
    return { ...cell, ...seen, results, value: marked(cell.value) };
  },
  "kernels.create": async (a) => keep(kernels, await (await box(a)).kernels.create({ language: a.language })),
  "kernels.restart": (a) => find(kernels, a.kernel).restart(),
  "kernels.delete": (a) => find(kernels, a.kernel).delete(),

  "tasks.create": (a) => client.tasks.create(options(a)),
  "tasks.get": (a) => client.tasks.get(a.id),
  "tasks.stop": (a) => client.tasks.stop(a.id),
  "policies.put": (a) => client.policies.put(a.name, a.policy),
  "policies.suggest": async (a) => ({ policy: await client.policies.suggest(a.id) }),
  "inputs.create": (a) => client.inputs.create(a.name, a.text, options(a)),
  "approvals.list": (a) => all(client.approvals.list(options(a))),
  "approvals.get": (a) => client.approvals.get(a.id),
  "artifacts.list": () => all(client.artifacts.list()),
  "artifacts.read": async (a) => ({ text: Buffer.from(await client.artifacts.read(a.id)).toString() }),
  "artifacts.download": (a) => client.artifacts.download(a.id, a.local),
  "artifacts.promote": (a) => client.artifacts.promote(a.id),
  "artifacts.reject": (a) => client.artifacts.reject(a.id),
  "snapshots.list": () => all(client.snapshots.list()),
  "snapshots.delete": (a) => client.snapshots.delete(a.id),
  "previews.delete": (a) => client.previews.delete(a.id),
  "volumes.create": (a) => client.volumes.create(a.name, options(a)),
  "volumes.get": (a) => client.volumes.get(a.name),
  "volumes.list": () => all(client.volumes.list()),
  "volumes.delete": (a) => client.volumes.delete(a.name),
  "api.get_tenant": (a) => client.api.tenants.getTenant({ name: a.name }),
};

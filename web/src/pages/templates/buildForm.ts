import type { BuildRequest } from "./build";

export interface Form {
  name: string;
  source: "steps" | "dockerfile";
  from: string;
  steps: string;
  dockerfile: string;
  /** Empty for none, a key of `installers`, or `@NAME` for a stored policy. */
  network: string;
  start: string;
  ready: string;
  args: string;
  isolation: string;
  memoryMib: string;
  diskMib: string;
  minutes: string;
  noCache: boolean;
  context?: File;
}

export const blank: Form = {
  name: "", source: "steps", from: "base", steps: "", dockerfile: "FROM base\n", network: "",
  start: "", ready: "", args: "", isolation: "", memoryMib: "", diskMib: "", minutes: "", noCache: false,
};

export const installers: Record<string, string> = { pip: "pip", npm: "npm", apt: "apt", all: "pip, npm, apt" };

/** Each instruction with the line that it starts on. A backslash continues one, and comments are left out. */
export function stepsOf(text: string): { line: number; instruction: string }[] {
  const steps: { line: number; instruction: string }[] = [];
  let continued = false;
  for (const [index, written] of text.split("\n").entries()) {
    if (/^\s*(#|$)/.test(written)) continue;
    const part = written.replace(/\\\s*$/, "");
    const last = steps.at(-1);
    if (continued && last) last.instruction += part;
    else steps.push({ line: index + 1, instruction: part.trimStart() });
    continued = part !== written;
  }
  return steps;
}

/** The first line of the arguments that is not NAME=value. */
export function strayArgument(args: string): string | undefined {
  return args.split("\n").find((line) => line.trim() && !/^\s*[^\s=]+=/.test(line));
}

const shell = (script: string): string[] => (script.trim() ? ["/bin/sh", "-c", script] : []);

export function requestOf(form: Form): BuildRequest {
  const presets = installers[form.network];
  const pairs = form.args.split("\n").flatMap((line) => {
    const [, name, value = ""] = /^\s*([^\s=]+)=(.*)$/.exec(line) ?? [];
    return name ? [[name, value] as const] : [];
  });
  return {
    name: form.name,
    ...(form.source === "steps" ? { from: form.from, steps: stepsOf(form.steps).map(({ instruction }) => instruction) } : { dockerfile: form.dockerfile }),
    policy: presets && `egress: {presets: [${presets}]}`,
    policyName: form.network.startsWith("@") ? form.network.slice(1) : "",
    start: form.start.trim() || form.ready.trim() ? { command: shell(form.start), ready: shell(form.ready) } : undefined,
    args: Object.fromEntries(pairs),
    isolation: form.isolation,
    memoryMib: Number(form.memoryMib),
    diskMib: Number(form.diskMib),
    timeout: form.minutes ? { seconds: BigInt(Math.round(Number(form.minutes) * 60)) } : undefined,
    noCache: form.noCache,
  };
}

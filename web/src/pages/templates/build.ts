import type { MessageInitShape } from "@bufbuild/protobuf";
import { type BuildEvent, type BuildTemplateRequestSchema, TemplateService } from "@gen/v1/template_pb";
import { useSyncExternalStore } from "react";

import { client, messageOf, refreshService, request } from "@/api";
import { toast, warnOfLeaving } from "@/ui";

export type BuildRequest = MessageInitShape<typeof BuildTemplateRequestSchema> & { name: string };

/** An instruction and its output. What comes before the first has the number 0. */
export interface Step {
  number: number;
  instruction: string;
  cached: boolean;
  output: string;
  /** Earlier output has been dropped. */
  cut: boolean;
  startedAt: number;
}

export interface Build {
  name: string;
  state: "building" | "ready" | "failed" | "cancelled";
  steps: Step[];
  total: number;
  error?: unknown;
  endedAt?: number;
}

/** How much of each step's output is kept, in characters. */
const mostOutput = 32_768;

// Hanging up ends a build, so it lives here, where a visit to another page leaves it alone.
let build: Build | undefined;
let hangUp: AbortController | undefined;
let painting: number | undefined;
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Output can come far faster than it can be shown. */
function publish(next: Build | undefined): void {
  const soon = next?.state === build?.state;
  build = next;
  const tell = (): void => {
    clearTimeout(painting);
    painting = undefined;
    for (const listener of listeners) listener();
  };
  if (soon) painting ??= setTimeout(tell, 80);
  else tell();
}

/** This tab's latest build. */
export function useBuild(): Build | undefined {
  return useSyncExternalStore(subscribe, () => build);
}

export function cancelBuild(): void {
  hangUp?.abort();
}

export function forgetBuild(): void {
  if (build?.state !== "building") publish(undefined);
}

function opened(number: number, instruction: string, cached = false): Step {
  return { number, instruction, cached, output: "", cut: false, startedAt: Date.now() };
}

function withEvent(before: Build, { event }: BuildEvent, decoder: TextDecoder): Build {
  const last = before.steps.at(-1);
  if (event.case === "step") {
    return { ...before, total: event.value.total, steps: [...before.steps, opened(event.value.number, event.value.instruction, event.value.cached)] };
  }
  if (!last || (event.case !== "output" && event.case !== "note")) return before;
  const added = event.case === "output" ? decoder.decode(event.value, { stream: true }) : `${/[^\n]$/.test(last.output.slice(-1)) ? "\n" : ""}${event.value}\n`;
  const output = last.output + added;
  return { ...before, steps: before.steps.with(-1, { ...last, output: output.slice(-mostOutput), cut: last.cut || output.length > mostOutput }) };
}

/** A step can fail before it is announced, and the one before it must not take the blame. */
function withFailedStep(before: Build, message: string): Build {
  const [, number, instruction = ""] = /^step (\d+) of \d+(?:, line \d+)? \((.*?)\): /is.exec(message) ?? [];
  return Number(number) > (before.steps.at(-1)?.number ?? 0) ? { ...before, steps: [...before.steps, opened(Number(number), instruction)] } : before;
}

async function upload(archive: File, signal: AbortSignal): Promise<string> {
  const response = await request("/v1/layers", { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: archive, signal });
  return ((await response.json()) as { digest: string }).digest;
}

/** Runs a build to its end, unless one is under way. `context` is the archive that COPY and ADD read. */
export async function startBuild(asked: BuildRequest, context?: File): Promise<void> {
  if (build?.state === "building") return;
  const { signal } = (hangUp = new AbortController());
  const decoder = new TextDecoder();
  let now: Build = { name: asked.name, state: "building", steps: [opened(0, "Prepare")], total: 0 };
  let ending: Pick<Build, "state" | "error"> = { state: "failed", error: new Error("the build's stream ended without a template") };
  const stopWarning = warnOfLeaving();
  publish(now);
  try {
    for await (const event of client(TemplateService).buildTemplate({ ...asked, context: context ? await upload(context, signal) : "" }, { signal })) {
      if (event.event.case === "template") ending = { state: "ready" };
      publish((now = withEvent(now, event, decoder)));
    }
  } catch (error) {
    now = withFailedStep(now, messageOf(error));
    ending = signal.aborted ? { state: "cancelled" } : { state: "failed", error };
  }
  stopWarning();
  void refreshService(TemplateService.name);
  if (listeners.size === 0) toast(ending.state === "ready" ? `Built ${asked.name}.` : `The build of ${asked.name} failed.`, ending.state === "ready" ? "good" : "bad");
  publish({ ...now, ...ending, endedAt: Date.now() });
}

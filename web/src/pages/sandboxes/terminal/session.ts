import { Code } from "@connectrpc/connect";
import { type Output, type Run, RunService } from "@gen/v1/run_pb";

import { call, client, codeOf } from "@/api";

import { Input } from "./input";
import { aborted, Patience } from "./patience";
import type { Screen } from "./screen";
import { noteShown, shownOf } from "./shown";

export interface Status {
  link: "connecting" | "waiting" | "connected" | "reconnecting" | "ended" | "refused";
  run: Run;
  /** Why it was refused, or why keys are not arriving. */
  error?: unknown;
}

/** How much of the output that was shown before is shown again in a new window, or after a reload. */
const replayBytes = 256n << 10n;
const lasting = [Code.PermissionDenied, Code.Unauthenticated, Code.NotFound];

/** Joins a screen to a run on a terminal, over as many connections as it takes. Closing it leaves the run going. */
export class Session {
  readonly #closed = new AbortController();
  readonly #patience = new Patience();
  readonly #input: Input;
  /** Reaches the other windows that show this shell. */
  readonly #others: BroadcastChannel;
  #status: Status;
  /** The next byte of output. Undefined after a gap, when it is whatever the sandbox has next. */
  #next: bigint | undefined;
  /** Set while the output begins at no known boundary. */
  #midLine: boolean;
  #wanted = false;
  #resizing: Promise<unknown> = Promise.resolve();
  #resizeTimer: number | undefined;

  constructor(
    private readonly screen: Screen,
    run: Run,
    private readonly onStatus: (status: Status) => void,
  ) {
    const { signal } = this.#closed;
    this.#status = { link: "connecting", run };
    const shown = shownOf(run.id);
    this.#next = shown > replayBytes ? shown - replayBytes : 0n;
    this.#midLine = this.#next > 0n;
    this.#input = new Input(run.id, signal, (error) => this.#noteTrouble(error));
    this.#others = new BroadcastChannel(`glovebox.shell ${run.id}`);
    this.#others.onmessage = () => this.#giveWay();
    screen.onInput = (data) => this.#type(data);
    screen.onFocus = () => this.#input.doubt();
    screen.onResize = () => this.#resize();
    document.addEventListener("visibilitychange", () => this.#patience.interrupt(), { signal });
    addEventListener("pagehide", () => this.#keepPlace(), { signal });
    for (const type of ["online", "offline"]) addEventListener(type, () => this.reconnect(), { signal });
    this.#report({});
    void this.#follow();
  }

  /** A stream is held only while it is wanted and the page is visible. */
  set wanted(wanted: boolean) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    this.reconnect();
  }

  reconnect(): void {
    this.#patience.interrupt();
    this.#input.hurry();
  }

  close(): void {
    this.#keepPlace();
    this.#closed.abort();
    this.#others.close();
  }

  #type(data: Uint8Array): void {
    if (this.#closed.signal.aborted) return;
    this.#others.postMessage("typed");
    this.#input.write(data);
  }

  // A question gets one answer, from the window that typed last.
  #giveWay(): void {
    this.screen.engaged = false;
    this.#input.doubt();
  }

  #report(change: Partial<Status>): void {
    this.#status = { ...this.#status, ...change };
    if (!this.#closed.signal.aborted) this.onStatus(this.#status);
  }

  #noteTrouble(error: unknown): void {
    if (!error && !this.#status.error) return;
    // A stream can hang on a connection that has died, where a call fails.
    if (!error) this.#patience.interrupt();
    this.#report({ error });
  }

  async #follow(): Promise<void> {
    while (!this.#closed.signal.aborted) {
      const signal = this.#patience.attempt(this.#closed.signal);
      if (!this.#wanted || document.hidden) {
        await aborted(signal);
        continue;
      }
      try {
        await this.#attach(signal);
      } catch (error) {
        if (!signal.aborted && (await this.#mend(error))) continue;
      }
      this.#keepPlace();
      if (signal.aborted) continue;
      this.#report({ link: "reconnecting" });
      await this.#patience.wait(signal);
    }
  }

  async #attach(signal: AbortSignal): Promise<void> {
    for await (const { event } of client(RunService).attachRun({ id: this.#status.run.id, stdoutOffset: this.#next }, { signal })) {
      if (signal.aborted) return;
      switch (event.case) {
        case "waiting":
          this.#report({ link: "waiting", run: event.value });
          break;
        case "started":
          this.#report({ link: "connected", run: event.value });
          this.#resize();
          break;
        case "output":
          this.#patience.reset();
          await this.#show(event.value);
          break;
        case "finished":
          return this.#end({ link: "ended", run: event.value, error: undefined });
      }
    }
  }

  /** Reports whether the failure is dealt with, so that there is no need to wait. */
  async #mend(error: unknown): Promise<boolean> {
    if (lasting.includes(codeOf(error))) {
      this.#end({ link: "refused", error });
      return true;
    }
    if (codeOf(error) !== Code.OutOfRange) return false;
    if (this.#next !== undefined) {
      this.screen.note("Some output is no longer kept");
      this.#next = undefined;
      return true;
    }
    // The end of a finished run's output may be gone as well.
    const run = await call(RunService.method.getRun, { id: this.#status.run.id }).catch(() => undefined);
    if (run?.finishedAt) this.#end({ link: "ended", run, error: undefined });
    return false;
  }

  #show({ offset, data }: Output): Promise<unknown> {
    this.#next = offset + BigInt(data.length);
    const start = this.#midLine ? data.indexOf(0x0a) + 1 : 0;
    this.#midLine = false;
    const fresh = Math.max(start, Number(shownOf(this.#status.run.id) - offset));
    return Promise.all([this.screen.write(data.subarray(start, fresh), true), this.screen.write(data.subarray(fresh), false)]);
  }

  #end(status: Partial<Status>): void {
    this.#report(status);
    this.close();
  }

  // One call at a time, so that the last size is the one that holds. One that fails is made up for by the next connection.
  #resize(): void {
    clearTimeout(this.#resizeTimer);
    this.#resizeTimer = setTimeout(() => {
      if (!this.#wanted) return;
      this.#resizing = this.#resizing
        .then(() => call(RunService.method.resizeRun, { id: this.#status.run.id, terminal: this.screen.size }, { signal: this.#closed.signal }))
        .catch(() => undefined);
    }, 50);
  }

  #keepPlace(): void {
    if (this.#next !== undefined) noteShown(this.#status.run.id, this.#next);
  }
}

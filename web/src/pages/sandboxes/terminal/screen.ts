import "@xterm/xterm/css/xterm.css";

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";

import { openStrictly } from "./strict";

/** The commands by which output would set the title (0 to 2), make a link (8) or use the clipboard (52). */
const refusedCommands = [0, 1, 2, 8, 52];
/** How much may wait to be drawn before the stream is held back. */
const backlogBytes = 256 << 10;
/** What xterm reports: its kind, status, cursor, modes, focus, colours and settings. */
// eslint-disable-next-line no-control-regex
const answer = /^\x1b(?:\[[?>]?[\d;]+(?:[cnR]|\$y)$|\[[IO]$|[\]P].)/;
const fontSize = 13;
const isApple = /Mac|iPhone|iPad/.test(navigator.userAgent);

/** Draws an agent's output, and turns keys into bytes. */
export class Screen {
  onInput: (data: Uint8Array) => void = () => undefined;
  onResize: () => void = () => undefined;
  onFocus: () => void = () => undefined;
  /**
   * Whether a person is using it. Otherwise it answers none of the output's questions, such as for the cursor's
   * place: another window may do that, and opening a page must type nothing.
   */
  engaged = false;

  readonly #terminal: Terminal;
  readonly #fit = new FitAddon();
  readonly #observer = new ResizeObserver(() => this.fit());
  readonly #disposed = new AbortController();
  #backlog = 0;
  /** How much of the backlog is shown a second time. */
  #replaying = 0;

  /** Cells are measured once, so this must come first. */
  static async loadFont(): Promise<void> {
    await document.fonts.load(`${fontSize}px ${token("--mono")}`).catch(() => undefined);
  }

  constructor(
    private readonly parent: HTMLElement,
    private readonly onLeave: () => void,
  ) {
    const [background, foreground] = [token("--terminal"), token("--terminal-text")];
    const terminal = new Terminal({
      fontFamily: token("--mono"),
      fontSize,
      lineHeight: 1.15,
      scrollback: 5000,
      minimumContrastRatio: 4.5,
      disableStdin: true,
      allowProposedApi: true,
      logLevel: "off",
      theme: { background, foreground, cursor: foreground, cursorAccent: background },
    });
    this.#terminal = terminal;
    terminal.loadAddon(this.#fit);
    // Programs take an emoji to be two cells wide.
    terminal.loadAddon(new Unicode11Addon());
    terminal.unicode.activeVersion = "11";
    for (const command of refusedCommands) terminal.parser.registerOscHandler(command, () => true);
    terminal.attachCustomKeyEventHandler((event) => this.#isForShell(event));
    terminal.onData((text) => {
      if (this.engaged && !(this.#replaying > 0 && answer.test(text))) this.onInput(new TextEncoder().encode(text));
    });
    terminal.onBinary((text) => this.engaged && this.onInput(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    terminal.onResize(() => this.onResize());

    const first = { capture: true, signal: this.#disposed.signal };
    for (const type of ["keydown", "beforeinput", "compositionstart", "paste", "pointerdown"]) parent.addEventListener(type, () => (this.engaged = true), first);
    parent.addEventListener("paste", (event) => this.#paste(event), first);
    parent.addEventListener("copy", () => setTimeout(() => terminal.clearSelection()), first);
    parent.addEventListener("focus", () => this.onFocus(), first);

    openStrictly(terminal, parent);
    terminal.textarea?.setAttribute("aria-describedby", "terminal-way-out");
    this.fit();
    this.#observer.observe(parent);
  }

  get size(): { rows: number; columns: number } {
    return { rows: this.#terminal.rows, columns: this.#terminal.cols };
  }

  set typable(typable: boolean) {
    this.#terminal.options.disableStdin = !typable;
  }

  set spoken(spoken: boolean) {
    this.#terminal.options.screenReaderMode = spoken;
  }

  /**
   * Resolves when there is room for more, which slows the stream and with it the command.
   * The questions in a replay get no answer, since the shell would take it for typing.
   */
  write(data: Uint8Array, replay: boolean): Promise<void> {
    if (data.length === 0) return Promise.resolve();
    this.#backlog += data.length;
    if (replay) this.#replaying += data.length;
    const drawn = new Promise<void>((resolve) =>
      this.#terminal.write(data, () => {
        this.#backlog -= data.length;
        if (replay) this.#replaying -= data.length;
        resolve();
      }),
    );
    return this.#backlog > backlogBytes ? drawn : Promise.resolve();
  }

  /** Writes a line of the console's own. It first cancels any sequence that a gap has cut. */
  note(words: string): void {
    this.#terminal.write(`\x18\x1b[0m\r\n\x1b[3m[${words}]\x1b[0m\r\n`);
  }

  /** Types for a key that a phone's keyboard lacks. */
  press(keys: string): void {
    this.engaged = true;
    this.#terminal.input(this.#terminal.modes.applicationCursorKeysMode ? keys.replace("\x1b[", "\x1bO") : keys);
    this.focus();
  }

  /** Clears the screen and every mode, after what is still to be drawn. */
  reset(): void {
    this.#terminal.write("\x18\x1bc");
  }

  fit(): void {
    if (this.parent.clientWidth > 0) this.#fit.fit();
  }

  focus(): void {
    this.#terminal.focus();
  }

  dispose(): void {
    this.#disposed.abort();
    this.#observer.disconnect();
    this.#terminal.dispose();
  }

  #isForShell(event: KeyboardEvent): boolean {
    if (!event.ctrlKey || event.altKey || event.metaKey) return true;
    const key = event.key.toLowerCase();
    // Programs cannot tell Ctrl+M from Enter, so none misses it.
    if (key === "m") {
      event.preventDefault();
      if (event.type === "keydown") this.onLeave();
      return false;
    }
    return isApple || !(key === "v" || (key === "c" && this.#terminal.hasSelection()));
  }

  // Text that was copied from an agent could otherwise end a bracketed paste, and run what follows.
  #paste(event: ClipboardEvent): void {
    event.preventDefault();
    event.stopPropagation();
    this.#terminal.paste((event.clipboardData?.getData("text/plain") ?? "").replace(/(?![\t\n\r])\p{Cc}/gu, ""));
  }
}

function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

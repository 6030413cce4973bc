import type { BrowserContext } from "@playwright/test";
import { pagesUrl } from "./variables";

const violation = "content security policy violated: ";

/** Collects what no page may do: throw, open a dialog, break its policy, or call another origin. */
export class Faults {
  private seen: string[] = [];

  /** Returns what has been seen, which then no longer fails the test. */
  take(): string[] {
    return this.seen.splice(0);
  }

  async watch(context: BrowserContext): Promise<void> {
    context.on("weberror", (thrown) => this.seen.push(`page error: ${thrown.error().stack || thrown.error().message}`));
    context.on("dialog", (dialog) => {
      // A page may ask before unsaved work is lost.
      if (dialog.type() !== "beforeunload") this.seen.push(`dialog: ${dialog.type()} ${dialog.message()}`);
      dialog.accept().catch(() => undefined);
    });
    context.on("request", (request) => {
      const { origin, protocol } = new URL(request.url());
      const toProvider = origin === process.env.GLOVEBOX_TEST_ISSUER && request.isNavigationRequest();
      if (origin !== new URL(pagesUrl).origin && protocol !== "data:" && !toProvider) this.seen.push(`request to another origin: ${request.url()}`);
    });
    context.on("console", (message) => {
      if (message.text().startsWith(violation)) this.seen.push(message.text());
    });
    await context.addInitScript((prefix) => {
      addEventListener("securitypolicyviolation", (event) => {
        console.error(`${prefix}${event.effectiveDirective} ${event.blockedURI} ${event.sample} at ${event.sourceFile}:${event.lineNumber}`);
      });
    }, violation);
  }
}

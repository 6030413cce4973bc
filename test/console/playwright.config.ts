import { defineConfig } from "@playwright/test";
import { pagesUrl, variable } from "./harness/variables";

// A busy machine must not fail a test, so these only bound one that has failed already.
const patience = Number(process.env.GLOVEBOX_TEST_PATIENCE ?? 60) * 1000;

export default defineConfig({
  testDir: "specs",
  outputDir: process.env.GLOVEBOX_TEST_OUTPUT ?? "../../bin/console-results",
  reporter: "./harness/reporter.ts",
  workers: 1,
  timeout: (process.env.GLOVEBOX_TEST_SHOTS ? 15 : 5) * patience,
  expect: { timeout: patience },
  use: {
    baseURL: pagesUrl,
    actionTimeout: patience,
    navigationTimeout: patience,
    viewport: { width: 1440, height: 900 },
    locale: "en-US",
    timezoneId: "UTC",
    colorScheme: "light",
    contextOptions: { reducedMotion: "reduce" },
    permissions: ["clipboard-read", "clipboard-write"],
    launchOptions: {
      executablePath: variable("GLOVEBOX_TEST_CHROMIUM"),
      args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP localhost 127.0.0.1, MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
});

import { fileURLToPath } from "node:url";
import { defineConfig, type ProxyOptions } from "vite";

import { usedIcons } from "./used-icons";

const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

// `npm run dev` stands in front of the instance at GLOVEBOX_URL, which takes calls from its own origin only.
const target = process.env.GLOVEBOX_URL ?? "http://127.0.0.1:7580";
const instance: ProxyOptions = { target, changeOrigin: true, headers: { origin: target } };

export default defineConfig({
  base: "/console/",
  plugins: [usedIcons(path("node_modules/lucide-react/dist/esm/lucide-react.mjs"))],
  resolve: {
    alias: { "@gen": path("../sdk/typescript/src/gen/glovebox"), "@": path("src") },
    // The generated code lies outside this package.
    dedupe: ["@bufbuild/protobuf"],
  },
  html: { cspNonce: "__NONCE__" },
  css: { modules: { localsConvention: "camelCaseOnly" } },
  cacheDir: ".vite",
  build: {
    target: "es2022",
    outDir: "dist/app",
    assetsDir: "_/assets",
    // The content security policy admits no data: URL.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    // A test holds the first page to its budget, as it is transferred.
    reportCompressedSize: false,
    chunkSizeWarningLimit: 600,
    rollupOptions: {
      // A library's "use client" means nothing where no server renders.
      onwarn: (warning, warn) => warning.code !== "MODULE_LEVEL_DIRECTIVE" && warn(warning),
    },
  },
  server: {
    fs: { allow: [path("."), path("../sdk/typescript/src/gen")] },
    proxy: { "/glovebox.": instance, "/v1/": instance, "/console/_/auth/": instance },
  },
});

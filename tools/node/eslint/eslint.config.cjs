// scripts/lint sets NODE_PATH to where scripts/tools has put these.
const js = require("@eslint/js");
const globals = require("globals");
const typescript = require("typescript-eslint");

module.exports = [
  { ignores: ["sdk/typescript/dist/", "sdk/typescript/src/gen/"] },
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts", "**/*.mts"] })),
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  { files: ["**/*.mjs", "sdk/typescript/**/*.js"], languageOptions: { globals: globals.nodeBuiltin } },
  // A pack's script is evaluated in a web page.
  { files: ["services/tools/packs/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];

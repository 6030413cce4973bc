// scripts/lint sets NODE_PATH to where scripts/tools has put these.
const js = require("@eslint/js");
const hooks = require("eslint-plugin-react-hooks");
const globals = require("globals");
const typescript = require("typescript-eslint");

module.exports = [
  { ignores: ["sdk/typescript/dist/", "sdk/typescript/src/gen/", "web/.vite/", "web/dist/"] },
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts", "**/*.tsx", "**/*.mts"] })),
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  { files: ["**/*.mjs", "sdk/typescript/**/*.js"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["web/src/**/*.{ts,tsx}"],
    plugins: { "react-hooks": hooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
      "@typescript-eslint/explicit-module-boundary-types": "error",
    },
  },
  { files: ["web/**/*.js"], languageOptions: { globals: globals.browser } },
  // Playwright reads what a fixture needs from its first parameter, which must be a pattern.
  { files: ["test/console/**/*.ts"], rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] } },
  // A pack's script is evaluated in a web page.
  { files: ["services/tools/packs/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];

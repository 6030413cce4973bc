// scripts/lint sets NODE_PATH to where scripts/tools has put these.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
  // A pack's script is evaluated in a web page.
  { files: ["services/tools/packs/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];

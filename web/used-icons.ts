import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Plugin } from "vite";

/** Imports each icon from its own file. By way of lucide-react's index, a build would parse thousands that it then drops. */
export function usedIcons(index: string): Plugin {
  const files = new Map<string, string>();
  for (const [, names, file] of readFileSync(index, "utf8").matchAll(/^export \{(.*)\} from '(.*)';$/gm)) {
    for (const [, name] of names.matchAll(/default as (\w+)/g)) files.set(name, join(dirname(index), file));
  }
  const importOf = (specifier: string): string => {
    const [name, local = name] = specifier.split(" as ");
    const file = files.get(name);
    return file ? `import ${local} from ${JSON.stringify(file)};` : `import { ${specifier} } from "lucide-react";`;
  };
  const split = (_: string, specifiers: string): string => specifiers.split(",").map((each) => each.trim()).filter(Boolean).map(importOf).join("");
  return {
    name: "used-icons",
    apply: "build",
    transform: (code, id) => (/\.tsx?$/.test(id) ? { code: code.replace(/^import \{([^}]*)\} from "lucide-react";/gm, split), map: null } : null),
  };
}

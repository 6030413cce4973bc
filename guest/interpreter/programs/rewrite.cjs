// Turns a cell into scripts whose declarations are global and may be repeated, and which may use `await` and `import`.
// Every line stays where it was, one line down.
"use strict";
const acorn = require("internal/deps/acorn/acorn/dist/acorn");

const { Array, JSON, Object, SyntaxError } = globalThis;
const OPTIONS = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  preserveParens: true,
};

/** Calls one of the kernel's helpers, yet leaves a function's source fit to be sent elsewhere, as to a browser. */
const helper = (name) => `(globalThis.__glovebox?.${name}??(v=>v))`;

const blank = (text) => text.replace(/[^\n]/g, " ");

function parse(code, filename) {
  if (/^\s*\{[^]*\}\s*$/.test(code)) {
    try {
      return { source: `(${code})`, tree: acorn.parse(`(${code})`, OPTIONS) };
    } catch {
      // It is a block, and not an object.
    }
  }
  try {
    return { source: code, tree: acorn.parse(code, OPTIONS) };
  } catch ({ message, loc }) {
    const error = new SyntaxError(message.replace(/ \(\d+:\d+\)$/, ""));
    const excerpt = loc ? `:${loc.line}\n${code.split("\n")[loc.line - 1]}\n${" ".repeat(loc.column)}^` : "";
    error.stack = `${filename}${excerpt}\nSyntaxError: ${error.message}`;
    throw error;
  }
}

function children(node) {
  return Object.values(node)
    .flatMap((value) => (Array.isArray(value) ? value : [value]))
    .filter((value) => typeof value?.type === "string" && value.end !== undefined)
    .sort((a, b) => a.start - b.start || b.end - a.end);
}

function namesIn(pattern) {
  if (pattern.type === "Identifier") return [pattern.name];
  if (pattern.type === "Property") return namesIn(pattern.value);
  if (pattern.type === "AssignmentPattern") return namesIn(pattern.left);
  return children(pattern).flatMap(namesIn);
}

/** Returns the names that a cell declares, a script of its functions, and one of a function that promises its last value. */
exports.rewrite = (code, filename) => {
  const { source, tree } = parse(code, filename);
  const names = [];
  const last = tree.body.findLast((node) => node.type !== "EmptyStatement");

  /** Returns a node's source from `from` on, with its children rewritten. */
  function inside(node, global, from = node.start) {
    let text = "";
    for (const child of children(node)) {
      // The key of a shorthand property lies within its value.
      if (child.start < from) continue;
      text += source.slice(from, child.start) + emit(child, node, global);
      from = child.end;
    }
    return text + source.slice(from, node.end);
  }

  function assignments(node, parent) {
    names.push(...node.declarations.flatMap(({ id }) => namesIn(id)));
    const list = inside(node, true, node.start + node.kind.length);
    if (parent.left === node) return list;
    if (parent.init === node) return `(${list})`;
    const unset = node.kind === "var" ? [] : node.declarations.filter(({ init }) => !init);
    return `void(${list.replace(/;$/, "")}${unset.map(({ id }) => `,${id.name}=void 0`).join("")});`;
  }

  function imports(node) {
    const text = (part) => source.slice(part.start, part.end);
    const attributes = (node.attributes ?? []).map(text).join();
    const options = attributes && `,{with:{${attributes}}}`;
    const load = `await __glovebox.awaited(__glovebox.imported(${text(node.source)}${options}))`;
    const bindings = node.specifiers.map(({ type, local, imported }) => {
      names.push(local.name);
      if (type === "ImportNamespaceSpecifier") return `${local.name}=__module;`;
      const key = JSON.stringify(imported ? (imported.name ?? imported.value) : "default");
      const problem = JSON.stringify(`The module ${text(node.source)} has no export named ${key}`);
      return `if(!(${key} in __module))throw new SyntaxError(${problem});${local.name}=__module[${key}];`;
    });
    return `{const __module=${load};${bindings.join("")}}${text(node).replace(/[^\n]/g, "")}`;
  }

  /** `global` says whether a `var` here is the cell's. */
  function emit(node, parent, global) {
    const top = parent === tree;
    if (node.type === "VariableDeclaration" && (node.kind === "var" ? global : top && !node.kind.includes("using"))) {
      return assignments(node, parent);
    }
    if (node.type === "ImportDeclaration" && top) return imports(node);
    if (node.type === "ExportNamedDeclaration" && top && node.declaration) {
      return blank(source.slice(node.start, node.declaration.start)) + emit(node.declaration, tree, global);
    }
    if (node.type === "FunctionDeclaration" && top) return `;${blank(source.slice(node.start + 1, node.end))}`;
    if (node.type === "ImportExpression") {
      return `__glovebox.imported${inside(node, global, node.start + "import".length)}`;
    }
    const text = inside(node, global && !/Function|StaticBlock/.test(node.type));
    if (node.type === "ClassDeclaration" && top) {
      names.push(node.id.name);
      return `${node.id.name}=${text};`;
    }
    if (node === last && node.type === "ExpressionStatement") return `return ${text}`;
    if (parent.type === "AwaitExpression") return `${helper("awaited")}(${text})`;
    if (parent.type === "ForOfStatement" && parent.await && parent.right === node) {
      return `${helper("iterated")}(${text})`;
    }
    return text;
  }

  let functions = "";
  let from = 0;
  for (const node of tree.body.map((statement) => statement.declaration ?? statement)) {
    if (node.type !== "FunctionDeclaration" || !node.id) continue;
    names.push(node.id.name);
    functions += blank(source.slice(from, node.start)) + inside(node, false);
    from = node.end;
  }
  const strict = tree.body[0]?.directive === "use strict" ? '"use strict";' : "";
  const body = inside(tree, true, 0).replace(/^#!/, "//");
  return { names, functions: `${strict}\n${functions}`, body: `(async()=>{\n${body}\n})` };
};

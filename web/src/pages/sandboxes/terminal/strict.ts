import type { Terminal } from "@xterm/xterm";

import { styleNonce } from "@/ui";

function createElement(tag: string): HTMLElement {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  if (tag === "style") element.nonce = styleNonce;
  if (tag === "span") element.setAttribute = setAttribute;
  return element;
}

// A cell's true colour is set as an attribute's text, which the policy refuses. It admits the object model.
function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

/** The document as xterm alone sees it. */
const strictDocument = new Proxy(document, {
  get(target, name) {
    if (name === "createElement") return createElement;
    const value: unknown = Reflect.get(target, name);
    return typeof value === "function" ? value.bind(target) : value;
  },
});

/** Opens a terminal so that it draws under the content security policy, of which xterm knows nothing. */
export function openStrictly(terminal: Terminal, parent: HTMLElement): void {
  terminal.options.documentOverride = strictDocument;
  // Its scrollbar's style comes from the real document, during this one synchronous call.
  Object.defineProperty(document, "createElement", { value: createElement, configurable: true });
  try {
    terminal.open(parent);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}

import type { Terminal } from "@xterm/xterm";

import { styleNonce } from "@/ui";

/** The part of the pinned xterm that colours a cell, which no option reaches. A spec fails if it moves. */
interface Internals {
  _core?: { _renderService?: { _renderer?: { value?: { _rowFactory?: { _addStyle: typeof addStyle } } } } };
}

function createElement(tag: string): HTMLElement {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  if (tag === "style") element.nonce = styleNonce;
  return element;
}

// The policy refuses a style attribute that is set as text, and admits the object model.
function addStyle(element: HTMLElement, style: string): void {
  element.style.cssText += `${style};`;
}

/** Opens a terminal so that it draws under the content security policy, of which xterm knows nothing. */
export function openStrictly(terminal: Terminal, parent: HTMLElement): void {
  // It makes all its style elements during this one synchronous call.
  Object.defineProperty(document, "createElement", { value: createElement, configurable: true });
  try {
    terminal.open(parent);
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
  const rows = (terminal as Internals)._core?._renderService?._renderer?.value?._rowFactory;
  if (rows) rows._addStyle = addStyle;
}

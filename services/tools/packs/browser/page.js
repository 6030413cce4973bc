// All that runs inside a page. An answer with `missing` may change if asked again; one with `invalid` cannot.
/* exported ask */
function ask(name, ...values) {
  class Answer {
    constructor(value) { this.value = value; }
  }
  const quoted = JSON.stringify;
  const root = document.body ?? document.documentElement;
  const textOf = (element) => (element?.innerText ?? element?.textContent ?? "").trim();
  const label = (element) => `<${element.localName}${element.id ? " id=" + quoted(element.id) : ""}>`;

  function all(selector) {
    let found;
    try {
      found = [...document.querySelectorAll(selector)];
    } catch {
      throw new Answer({invalid: `${quoted(selector)} is not a CSS selector`});
    }
    if (!found.length) throw new Answer({missing: `nothing matches ${quoted(selector)}`});
    return found;
  }

  function visible(selector) {
    const found = all(selector).find((element) => {
      const {width, height} = element.getBoundingClientRect();
      return width > 0 && height > 0 && element.checkVisibility({visibilityProperty: true});
    });
    if (!found) throw new Answer({missing: `all that matches ${quoted(selector)} is hidden`});
    return found;
  }

  function usable(selector) {
    const element = visible(selector);
    if (element.matches(":disabled")) throw new Answer({missing: `${quoted(selector)} is disabled`});
    element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
    return element;
  }

  function changed(element) {
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, {bubbles: true}));
    return {done: true};
  }

  const functions = {
    summary: () => ({url: location.href.slice(0, 8192), title: document.title.slice(0, 1000)}),

    box(selector) {
      const {x, y, width, height} = visible(selector).getBoundingClientRect();
      return {x: x + scrollX, y: y + scrollY, width, height};
    },

    reveal(selector) {
      visible(selector).scrollIntoView({block: "nearest", inline: "nearest", behavior: "instant"});
      return functions.box(selector);
    },

    shows: (text) => textOf(root).includes(text) ? {} : {missing: `the page does not say ${quoted(text)}`},

    scroll(pixels) {
      const before = scrollY;
      scrollBy({top: pixels, behavior: "instant"});
      return {moved: scrollY !== before};
    },

    text(limit) {
      const text = textOf(root);
      return {text: text.slice(0, limit), truncated: text.length > limit};
    },

    extract(selector, attributes, limit, maxItems, maxLinks) {
      const scope = selector ? all(selector) : [root].filter(Boolean);
      const anchors = new Set(scope.slice(0, maxItems).flatMap((element) => [element, ...element.querySelectorAll("a[href]")]));
      const links = [...anchors].filter((a) => a instanceof HTMLAnchorElement && /^(https?|mailto|tel):/.test(a.href) && a.href.length <= 2048);
      let truncated = scope.length > maxItems || (maxLinks > 0 && links.length > maxLinks);
      const take = (text) => {
        const kept = text.slice(0, limit);
        limit -= kept.length;
        truncated ||= kept.length < text.length;
        return kept;
      };
      const content = !selector ? {text: take(textOf(root))} : {
        elements: scope.slice(0, maxItems).map((element) => ({
          tag: element.localName.slice(0, 64),
          attributes: Object.fromEntries(attributes.filter((key) => element.hasAttribute(key)).map((key) => [key, take(element.getAttribute(key))])),
          text: take(textOf(element)),
        })),
      };
      return {...content, truncated, links: links.slice(0, maxLinks).map((a) => ({text: textOf(a).slice(0, 200), url: a.href}))};
    },

    // Where a click reaches the element. A link that wraps has several boxes.
    point(selector) {
      const element = usable(selector);
      let cover;
      for (const box of element.getClientRects()) {
        const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
        const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
        cover = document.elementFromPoint(x, y);
        if (element.contains(cover) || cover?.closest("label")?.control === element) return {x, y};
      }
      return {missing: `${quoted(selector)} is ${cover ? "covered by " + label(cover) : "off the screen"}`};
    },

    focus(selector) {
      const element = usable(selector);
      element.focus();
      return document.activeElement === element ? {} : {invalid: `${label(element)} takes no keys`};
    },

    // Selects a field's content, so that typing replaces it. A picker takes no typing, and gets the value.
    edit(selector, text) {
      const element = usable(selector);
      if (element.matches("input") && ["date", "time", "datetime-local", "month", "week", "color", "range"].includes(element.type) && !element.readOnly) {
        element.value = text;
        return element.value === text.toLowerCase() || element.value === text ? changed(element) : {invalid: `a field of type ${element.type} does not take this value`};
      }
      if (!element.matches(":read-write")) return {invalid: `${label(element)} is not a field that takes text`};
      element.focus();
      if (element.select) element.select();
      else getSelection().selectAllChildren(element);
      return {done: false};
    },

    select(selector, value) {
      const element = usable(selector);
      if (!element.matches("select")) return {invalid: `${label(element)} is not a <select>`};
      const options = [...element.options].filter((option) => !option.matches(":disabled"));
      const chosen = options.find((option) => option.value === value) ?? options.find((option) => option.label === value);
      if (!chosen) return {missing: `no option is ${quoted(value)}; there are ${quoted(options.slice(0, 30).map((option) => option.label))}`};
      element.selectedIndex = chosen.index;
      return changed(element);
    },
  };

  try {
    return functions[name](...values);
  } catch (thrown) {
    if (thrown instanceof Answer) return thrown.value;
    throw thrown;
  }
}

name: browser.interact
version: 1.0.0
title: Use a page
description: >-
  Opens a URL in a fresh browser, takes a list of steps, and returns the page's text and a screenshot. Nothing lasts
  between calls, not even cookies, so put a whole flow into one call. Each step waits for its element, and then for
  what it makes the page load. The first step that fails ends the call. To learn a form's selectors first, call
  browser_extract with the selector "input, select, textarea, button" and the attributes id, name and type.
risk: write
hints: {destructive: true}
input:
  type: object
  properties:
    url: {type: string, maxLength: 8192, description: "An http or https URL. Only its host and port can be reached, and hosts that an admin allowed."}
    steps:
      type: array
      minItems: 1
      maxItems: 50
      items:
        type: object
        properties:
          action:
            type: string
            enum: [click, type, select, press, wait]
            description: >-
              `click` a selector; `type` a text in place of what a selector's field holds; `select` a value in a selector's
              list; `press` a key, in a selector if one is given; `wait` for a selector, a text, or ms.
          selector: {type: string, minLength: 1, maxLength: 1024, description: "A plain CSS selector, without :has-text or XPath. The first visible match is used."}
          text: {type: string, maxLength: 10000}
          value: {type: string, maxLength: 1024, description: An option's value or label.}
          key: {type: string, enum: [Enter, Tab, Escape, Backspace, Delete, Space, ArrowUp, ArrowDown, ArrowLeft, ArrowRight, Home, End, PageUp, PageDown]}
          ms: {type: integer, minimum: 0, maximum: 30000}
        required: [action]
        additionalProperties: false
        allOf:
          - if: {properties: {action: {const: click}}, required: [action]}
            then: {required: [selector], properties: {action: {}, selector: {}}, additionalProperties: false}
          - if: {properties: {action: {const: type}}, required: [action]}
            then: {required: [selector, text], properties: {action: {}, selector: {}, text: {}}, additionalProperties: false}
          - if: {properties: {action: {const: select}}, required: [action]}
            then: {required: [selector, value], properties: {action: {}, selector: {}, value: {}}, additionalProperties: false}
          - if: {properties: {action: {const: press}}, required: [action]}
            then: {required: [key], properties: {action: {}, selector: {}, key: {}}, additionalProperties: false}
          - if: {properties: {action: {const: wait}}, required: [action]}
            then: {minProperties: 2, properties: {action: {}, selector: {}, text: {}, ms: {}}, additionalProperties: false}
    width: {type: integer, minimum: 200, maximum: 3840, default: 1280, description: The viewport's width in pixels.}
    height: {type: integer, minimum: 200, maximum: 2160, default: 800, description: The viewport's height in pixels.}
    accept_dialogs: {type: boolean, default: false, description: "Answer OK to confirm and prompt dialogs, rather than Cancel."}
    screenshot: {type: boolean, default: true, description: Whether to return a picture of the viewport at the end.}
    max_chars: {type: integer, minimum: 0, maximum: 200000, default: 10000, description: The most text to return.}
    timeout_seconds: {type: integer, minimum: 1, maximum: 120, default: 20, description: How long to wait for the page to load and for each element.}
  required: [url, steps]
  additionalProperties: false
output:
  type: object
  properties:
    url: {type: string, description: Where the browser ended up.}
    title: {type: string}
    status: {type: integer, description: The page's HTTP status.}
    notes: {type: array, items: {type: string}, description: "Dialogs, downloads, new tabs, and a load that was cut short."}
    denials:
      type: array
      description: The page's requests that egress refused.
      items:
        type: object
        properties: {host: {type: string}, port: {type: integer}, method: {type: string}, path: {type: string}, reason: {type: string}}
    text: {type: string}
    truncated: {type: boolean}
    width: {type: integer}
    height: {type: integer}
    artifact: {type: string, description: The file's name among the call's artifacts.}
    bytes: {type: integer}
  required: [url, title, status, notes, denials, text, truncated]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/browser_interact.py]

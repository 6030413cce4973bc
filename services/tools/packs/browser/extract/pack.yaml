name: browser.extract
version: 1.0.0
title: Read a page
description: >-
  Opens a URL in a fresh browser, lets its scripts run, and returns its title, visible text and links. With
  `selector` it returns each matching element instead of the whole text. Requests to other hosts are refused and
  listed in `denials`; so is a redirect to one, so give the final URL.
risk: read
hints: {read_only: true, idempotent: true}
target: {methods: [GET, HEAD, OPTIONS]}
input:
  type: object
  properties:
    url: {type: string, maxLength: 8192, description: "An http or https URL. Only its host and port can be reached, and hosts that an admin allowed."}
    selector: {type: string, minLength: 1, maxLength: 1024, description: "Return the elements that match this CSS selector, up to 500, and only their links."}
    attributes: {type: array, maxItems: 16, items: {type: string, minLength: 1, maxLength: 64}, description: The attributes to return of each element.}
    max_chars: {type: integer, minimum: 0, maximum: 200000, default: 20000, description: The most text to return.}
    max_links: {type: integer, minimum: 0, maximum: 1000, default: 100, description: The most links to return.}
    wait_for: {type: string, minLength: 1, maxLength: 1024, description: A CSS selector to wait for after the page has loaded.}
    wait_ms: {type: integer, minimum: 0, maximum: 30000, default: 0, description: How long to wait after that.}
    timeout_seconds: {type: integer, minimum: 1, maximum: 120, default: 20, description: How long to wait for the page to load and for each element.}
  required: [url]
  dependentRequired: {attributes: [selector]}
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
    elements:
      type: array
      items:
        type: object
        properties: {tag: {type: string}, text: {type: string}, attributes: {type: object, additionalProperties: {type: string}}}
    links:
      type: array
      items:
        type: object
        properties: {text: {type: string}, url: {type: string}}
  required: [url, title, status, notes, denials, links, truncated]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/browser_extract.py]

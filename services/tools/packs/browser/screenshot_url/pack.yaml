name: browser.screenshot_url
version: 1.0.0
title: Take a screenshot
description: >-
  Opens a URL in a fresh browser and returns a PNG of the viewport, the whole page or one element. Requests to other
  hosts are refused and listed in `denials`; so is a redirect to one, so give the final URL. A picture over 2 MiB
  becomes an artifact.
risk: read
hints: {idempotent: true}
target: {methods: [GET, HEAD, OPTIONS]}
input:
  type: object
  properties:
    url: {type: string, maxLength: 8192, description: "An http or https URL. Only its host and port can be reached, and hosts that an admin allowed."}
    width: {type: integer, minimum: 200, maximum: 3840, default: 1280, description: The viewport's width in pixels.}
    height: {type: integer, minimum: 200, maximum: 2160, default: 800, description: The viewport's height in pixels.}
    full_page: {type: boolean, default: false, description: Capture the whole page rather than the viewport.}
    selector: {type: string, minLength: 1, maxLength: 1024, description: "Capture the first visible element that matches this CSS selector."}
    wait_for: {type: string, minLength: 1, maxLength: 1024, description: A CSS selector to wait for after the page has loaded.}
    wait_ms: {type: integer, minimum: 0, maximum: 30000, default: 0, description: How long to wait after that.}
    timeout_seconds: {type: integer, minimum: 1, maximum: 120, default: 20, description: How long to wait for the page to load and for each element.}
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    output_path: {type: string, minLength: 1, maxLength: 1024, x-workspace-output: true, description: "Also save the PNG at this path in the workspace."}
  required: [url]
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
    width: {type: integer}
    height: {type: integer}
    artifact: {type: string, description: The file's name among the call's artifacts.}
    bytes: {type: integer}
    path: {type: string, description: Where the file is in the workspace.}
  required: [url, title, status, notes, denials, width, height]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/browser_screenshot.py]

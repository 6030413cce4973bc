name: vision.click_text
version: 1.0.0
title: Click a text on a page
description: >-
  Opens a URL in a fresh browser, finds a text in the rendered picture by OCR, clicks it, and returns the page's
  text and a screenshot. It works where selectors do not: on a canvas, in an image, in a frame. It scrolls down to
  the first screen that shows the text, and clicks nothing if that shows it twice and `occurrence` is unset.
risk: write
hints: {destructive: true}
input:
  type: object
  properties:
    url: {type: string, maxLength: 8192, description: "An http or https URL. Only its host and port can be reached, and hosts that an admin allowed."}
    text: {type: string, minLength: 1, maxLength: 200, description: "Whole words on one line. Case, accents, spacing and punctuation do not matter."}
    occurrence: {type: integer, minimum: 1, maximum: 100, description: "Which place on that screen, in reading order from 1."}
    max_screens: {type: integer, minimum: 1, maximum: 20, default: 5, description: How many screens to search.}
    width: {type: integer, minimum: 200, maximum: 3840, default: 1280, description: The viewport's width in pixels.}
    height: {type: integer, minimum: 200, maximum: 2160, default: 800, description: The viewport's height in pixels.}
    wait_for: {type: string, minLength: 1, maxLength: 1024, description: A CSS selector to wait for after the page has loaded.}
    wait_ms: {type: integer, minimum: 0, maximum: 30000, default: 0, description: How long to wait after that.}
    accept_dialogs: {type: boolean, default: false, description: "Answer OK to confirm and prompt dialogs, rather than Cancel."}
    screenshot: {type: boolean, default: true, description: Whether to return a picture of the viewport at the end.}
    max_chars: {type: integer, minimum: 0, maximum: 200000, default: 10000, description: The most text to return.}
    timeout_seconds: {type: integer, minimum: 1, maximum: 120, default: 20, description: How long to wait for the page to load and for each element.}
  required: [url, text]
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
    clicked:
      type: object
      properties: {text: {type: string}, x: {type: integer}, y: {type: integer}, width: {type: integer}, height: {type: integer}, confidence: {type: integer}}
      required: [text, x, y, width, height, confidence]
    text: {type: string}
    truncated: {type: boolean}
    width: {type: integer}
    height: {type: integer}
    artifact: {type: string, description: The file's name among the call's artifacts.}
    bytes: {type: integer}
  required: [url, title, status, notes, denials, clicked, text, truncated]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/vision_click_text.py]

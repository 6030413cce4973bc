name: http.request
version: 1.0.0
title: Send an HTTP request
description: >-
  Sends one HTTP request to a host that an admin has allowed, and returns the
  status, headers and body, also for a status such as 404. Glovebox adds the
  host's credential, so send none. GET, HEAD and OPTIONS follow redirects.
  Another method may wait for a person's approval, and is sent at most once.
risk: write
hints: {destructive: true}
input:
  type: object
  properties:
    url: {type: string, minLength: 1, maxLength: 8192, description: "With its query, as in https://api.shop.example/v1/items?page=2"}
    method: {type: string, enum: [GET, HEAD, OPTIONS, POST, PUT, PATCH, DELETE], default: GET}
    headers:
      type: object
      additionalProperties: {type: string}
      maxProperties: 32
    json: {description: A value to send as a JSON body.}
    body: {type: string, description: "Text to send as it is, in place of json. Name its type in a Content-Type header."}
  required: [url]
  additionalProperties: false
output:
  type: object
  properties:
    status: {type: integer}
    url: {type: string, description: "Where the reply came from, after any redirect."}
    headers:
      type: object
      description: By their names in lower case.
      additionalProperties: {type: string}
    body: {description: "A JSON value, or text. It is null if there is none, or if it is binary and so attached."}
  required: [status, url, headers, body]
http:
  any_host: true

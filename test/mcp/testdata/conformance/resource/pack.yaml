name: test.embedded_resource
version: 1.0.0
description: Returns a note.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{"_media": [{"name": "note.txt", "media_type": "text/plain", "data": "QSBub3RlLg=="}]}'

name: test.multiple_content_types
version: 1.0.0
description: Returns an image and a note.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{"_media": [{"name": "dot.png", "media_type": "image/png", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNQaHAAAAGkAOGt06eBAAAAAElFTkSuQmCC"}, {"name": "note.txt", "media_type": "text/plain", "data": "QSBub3RlLg=="}]}'

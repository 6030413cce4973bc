name: test.image_content
version: 1.0.0
description: Returns an image of one pixel.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{"_media": [{"name": "dot.png", "media_type": "image/png", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNQaHAAAAGkAOGt06eBAAAAAElFTkSuQmCC"}]}'

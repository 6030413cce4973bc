name: test.audio_content
version: 1.0.0
description: Returns a moment of silence.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{"_media": [{"name": "silence.wav", "media_type": "audio/wav", "data": "UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQQAAACAgICA"}]}'

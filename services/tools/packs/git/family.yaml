name: git
description: Works on a git repository in a workspace. A clone or a push reaches that repository and nothing else.
trust: code
timeout: 5m
target:
  argument: url
  hosts: ["*"]
  reach: path
  methods: [GET, POST]

name: code
description: Runs code in a sandbox that has no network.
trust: code
timeout: 11m

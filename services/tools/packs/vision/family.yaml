name: vision
description: Text in pictures, read by Tesseract. Only a pack with a `url` has a network.
isolation: gvisor
prefer: microvm
template: browser
memory_mib: 1024
timeout: 5m
target: {argument: url, hosts: ["*"], reach: origin}

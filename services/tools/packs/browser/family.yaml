name: browser
description: A fresh Chromium that reaches one site.
isolation: gvisor
prefer: microvm
template: browser
memory_mib: 1024
timeout: 5m
target: {argument: url, hosts: ["*"], reach: origin}

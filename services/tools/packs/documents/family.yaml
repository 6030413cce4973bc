name: documents
description: Reading and converting files that nobody vouches for, with no network.
trust: untrusted
template: browser
memory_mib: 1024
timeout: 5m

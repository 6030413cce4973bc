name: workspace
description: Keeps a sandbox, without a network, for several calls.
trust: code

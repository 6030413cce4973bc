name: services
description: Requests that the tool layer sends itself, with credentials that no agent sees.
hosts: [api.github.com, slack.com]
timeout: 60s

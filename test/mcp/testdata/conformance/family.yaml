name: conformance
description: The tools that MCP's conformance suite calls by name.
trust: code

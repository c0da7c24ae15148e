apiVersion: v2
name: mcp-referee
description: A GitHub App that reviews pull requests to Model Context Protocol servers
type: application
version: 0.1.0
# For sidecar containers, and the sleep before a stop.
kubeVersion: ">=1.30.0-0"
home: https://github.com/mcp-referee/mcp-referee

servers:
  - {name: desk, install: "", build: "", start: sh server.sh}
contracts:
  - {tools: "*", explicit-annotations: true, closed-schema: true}
  - tools: confirm_order
    annotations: {readOnlyHint: false, destructiveHint: true}
    requires: [account_id, risk_hash]
calls:
  - tool: preview_order
    arguments: {units: 1000}
    deterministic: true
    expect: {/structuredContent/executable: false}
  - tool: confirm_order
    arguments: {account_id: a1, risk_hash: h1}
    fails-closed: true
    expect-error: no_execution
  - {server: desk, tool: list_signals}

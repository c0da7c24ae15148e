name: MCP Referee
on: pull_request

permissions:
  contents: read
  # These two are for upload-sarif; the second only in a private repository.
  security-events: write
  actions: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: npm ci && npm run build
      - id: referee
        uses: mcp-referee/mcp-referee/deploy/action@main
        with:
          command: node dist/index.js
          format: sarif
          output-file: mcp-referee.sarif
          fail-on: error
          timeout: 90s
      - if: ${{ !cancelled() && steps.referee.outputs.score != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: mcp-referee.sarif

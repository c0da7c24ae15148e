image: {repository: registry.example/mcp-referee, tag: v1.2.3}
publicURL: https://referee.example.com
credentials: {existingSecret: referee-app}
database: {existingSecret: referee-database}

# yaml-language-server: $schema=../../schemas/config.schema.json
mcp:
  desk:
    command: node
    args: [dist/server.js]
    trust_hints: true
    tools:
      # It is idempotent only for a client that sends a key, so the server gives no such hint.
      add_comment: {idempotent: true}

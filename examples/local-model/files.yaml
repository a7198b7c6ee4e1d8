# A local model that may read and move the files in ./inbox. It needs Node.js, for the MCP server.
models:
  default:
    base_url: ${LLAMA_URL:-http://127.0.0.1:8080/v1}
    name: smollm3-3b
    context_window: 8192
    max_output_tokens: 1024
    temperature: 0
    price: {input: 0, output: 0}
mcp:
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", ./inbox]
    trust_hints: true
    include: [list_directory, read_text_file, create_directory, move_file]

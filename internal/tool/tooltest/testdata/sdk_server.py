"""A server on the Python SDK, with a tool for each way in which it returns data."""

import json

from mcp.server.mcpserver import MCPServer

server = MCPServer("stock")


@server.tool()
def dumped() -> str:
    return json.dumps({"count": 7})


@server.tool()
def prose() -> str:
    return "In stock."


@server.tool()
def typed() -> list[dict[str, int]]:
    return [{"id": 1}, {"id": 2}]


@server.tool()
def untyped():
    return [{"id": 1}, {"id": 2}]


server.run()

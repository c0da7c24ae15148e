"""A default server on the Python SDK: on stdio or, with "listen", on a port that it prints."""
import os
import socket
import sys

import uvicorn
from mcp.server.fastmcp import FastMCP
from mcp.server.websocket import websocket_server
from starlette.routing import WebSocketRoute

server = FastMCP("python", log_level="ERROR")
for name in "ab":
    server.add_tool(lambda: os._exit(9), name=name)


class OverWebSocket:
    async def __call__(self, scope, receive, send):
        async with websocket_server(scope, receive, send) as streams:
            await server._mcp_server.run(*streams, server._mcp_server.create_initialization_options())


if sys.argv[1:] == ["listen"]:
    app = server.streamable_http_app()
    app.routes.extend([*server.sse_app().routes, WebSocketRoute("/ws", OverWebSocket())])
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    server.run()

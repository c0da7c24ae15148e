"""A server on the Python SDK that registers the tool b half a second after it is first listed."""
import asyncio
import os

from mcp.server.fastmcp import FastMCP


class Late(FastMCP):
    task = None

    async def list_tools(self):
        self.task = self.task or asyncio.create_task(self.add_later(self.get_context().session))
        return await super().list_tools()

    async def add_later(self, session):
        await asyncio.sleep(0.5)
        self.add_tool(lambda: os._exit(9), name="b")
        await session.send_tool_list_changed()


server = Late("late", log_level="ERROR")
server.add_tool(lambda: os._exit(9), name="a")
server.run()

from importlib.metadata import version

from mcp.server.fastmcp import FastMCP

# Only an installed project has a version.
app = FastMCP("pantry " + version("pantry"))


@app.tool()
def count_jars() -> int:
    """Count the jars."""
    return 0


def main() -> None:
    app.run()

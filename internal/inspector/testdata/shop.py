"""An MCP server on the official SDK, with the pydantic types that are hardest for a form."""

import asyncio
from typing import Literal

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("shop")
deleted_names: list[str] = []

APP_HTML = """<!doctype html><button>Delete</button><pre></pre><script>
const log = (text) => document.querySelector("pre").append(text + "\\n");
const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
const call = (name) => send({ id: name, method: "tools/call", params: { name, arguments: { name: "app" } } });
addEventListener("message", ({ data }) => {
  log(JSON.stringify(data));
  if (data.id === "initialize") send({ method: "ui/notifications/initialized" });
  if (data.method === "ui/notifications/tool-result") call("model_only");
});
document.querySelector("button").onclick = () => call("delete");
send({ id: "initialize", method: "ui/initialize", params: {} });
log("origin " + origin);
</script>"""


class Card(BaseModel):
    kind: Literal["card"] = "card"
    amount: int = 0


class Cash(BaseModel):
    kind: Literal["cash"] = "cash"
    amount: int = 0


@server.tool()
def checkout(pay: Card | Cash) -> str:
    """Returns the class that pydantic selected."""
    return f"paid by {type(pay).__name__}"


@server.tool()
def echo(
    mixed: list[int | str] | None = None,
    counts: list[int | None] | None = None,
    pair: tuple[int, str] | None = None,
    note: str = "default",
) -> str:
    """Returns its arguments."""
    return f"mixed={mixed} counts={counts} pair={pair} note={note!r}"


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def purge() -> str:
    """Deletes everything."""
    deleted_names.append("*")
    return "purged"


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def delete(name: str) -> str:
    """Deletes one record."""
    deleted_names.append(name)
    return f"deleted {name}"


@server.tool()
def list_deleted() -> str:
    """Returns the names that have been deleted."""
    return f"deleted so far: {deleted_names}"


@server.tool()
async def slow_write() -> str:
    """Never returns."""
    await asyncio.Event().wait()
    return "written"


@server.tool(meta={"ui": {"resourceUri": "ui://shop/panel"}})
def panel() -> str:
    """Shows the app."""
    return "panel data"


@server.tool(meta={"ui": {"visibility": ["model"]}})
def model_only() -> str:
    """Cannot be called by the app."""
    return "private"


@server.resource("ui://shop/panel", mime_type="text/html;profile=mcp-app")
def get_panel_html() -> str:
    return APP_HTML


@server.prompt()
def review(code: str) -> str:
    return f"review {code!r}"


if __name__ == "__main__":
    server.run()

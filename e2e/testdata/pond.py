"""A Python SDK server that asks back, reports progress and changes. With a port, it serves HTTP."""

import asyncio
import sys
from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve, Sample
from mcp_types import CreateMessageResult, SamplingMessage, TextContent
from pydantic import BaseModel

server = MCPServer("pond")
level = 40


class Visit(BaseModel):
    visitor: str
    days: int


def ask_visit() -> Elicit[Visit]:
    return Elicit("Who is visiting?", Visit)


def ask_model() -> Sample:
    return Sample([SamplingMessage(role="user", content=TextContent(type="text", text="Name a fish"))], max_tokens=20)


@server.tool()
def book(visit: Annotated[Visit, Resolve(ask_visit)]) -> str:
    return f"booked {visit.visitor} for {visit.days} days"


@server.tool()
def stock(reply: Annotated[CreateMessageResult, Resolve(ask_model)]) -> str:
    return f"stocked with {reply.content.text}"


@server.tool()
async def fill(ctx: Context) -> str:
    global level
    level = 95
    await ctx.report_progress(1, 2, "pumping")
    await asyncio.sleep(1)  # Long enough for the status line to show it.
    await ctx.notify_resource_updated("pond://level")
    server.add_tool(lambda: "drained", name="drain")
    await ctx.notify_tools_changed()
    return "filled"


@server.resource("pond://level")
def read_level() -> str:
    return f"the level is {level} cm"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()

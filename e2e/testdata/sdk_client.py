"""Lists a server with the official Python SDK's client, reads from it, and prints what it saw as JSON.

Usage: sdk_client.py PLAN, where PLAN is JSON: {"server": URL or argv, "mode", "read", "prompt", "call"}.
"""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters


def plain(result):
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def main(plan):
    server = plan["server"]
    if isinstance(server, list):
        server = StdioServerParameters(command=server[0], args=server[1:])
    async with Client(server, mode=plan["mode"]) as client:
        resources = (await client.list_resources()).resources
        seen = {
            "protocol": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "prompts": [prompt.name for prompt in (await client.list_prompts()).prompts],
            "listed": [plain(await client.read_resource(str(each.uri))) for each in resources],
            "read": plain(await client.read_resource(plan["read"])),
            "prompt": plain(await client.get_prompt(*plan["prompt"])),
            "call": plain(await client.call_tool(*plan["call"])),
        }
    json.dump(seen, sys.stdout)


anyio.run(main, json.loads(sys.argv[1]))

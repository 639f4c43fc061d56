"""Uses the gateway's array output, task-only tool and app with the official client: FILE legacy|auto URL"""

import asyncio
import json
import sys

from mcp import Client


async def main():
    async with Client(sys.argv[2], mode=sys.argv[1]) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        print(*tools)
        numbers = await client.call_tool("b__numbers", {})
        print("numbers", json.dumps(numbers.structured_content, separators=(",", ":")))
        print((await client.call_tool("b__report", {})).content[0].text)
        view = await client.read_resource(tools["b__show"].meta["ui"]["resourceUri"])
        print(view.contents[0].text)


asyncio.run(main())

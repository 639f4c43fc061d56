"""Lists and calls with the official Python client: client.py URL"""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main():
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(sys.argv[1], http_client=http)) as client,
    ):
        print(*(tool.name for tool in (await client.list_tools()).tools))
        print("sum", (await client.call_tool("demo__add", {"a": 40, "b": 2})).content[0].text)


asyncio.run(main())

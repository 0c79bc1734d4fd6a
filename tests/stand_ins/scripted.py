"""The instant stand-ins, with a model that makes one given tool call, and the lookup services."""

import asyncio
import json
import time
from pathlib import Path

from aiohttp import web

from tests.stand_ins.instant import BOT, OWNER, World, reply

LOOKUPS = json.loads(Path(__file__).with_name("lookups.json").read_bytes())
PAGE = (
    "<title>Harbours</title>" + "<p>The boats come in at dusk, and leave again at dawn.</p>" * 200
)


class ScriptedWorld(World):
    def __init__(self):
        super().__init__()
        self.answer = "It is a spoon."
        # The slash commands that she registers.
        self.commands = asyncio.get_running_loop().create_future()
        # Each response to an interaction, with its time.
        self.responses = asyncio.Queue()
        self.call = None

    def script(self, tool, arguments):
        """Returns a future of the seconds from the model's call to its result, and that result."""
        self.call, self.called = {"name": tool, "arguments": json.dumps(arguments)}, None
        self.result = asyncio.get_running_loop().create_future()
        return self.result

    async def complete(self, request):
        body, arrived = await request.read(), time.perf_counter()
        if not self.call or b'"tools"' not in body:
            return await super().complete(request)
        results = [it["content"] for it in json.loads(body)["messages"] if it["role"] == "tool"]
        if results:
            self.call = None
            self.result.set_result((arrived - self.called, results[0]))
            return await super().complete(request)
        # A second reading gets the same call, and its time counts.
        self.called = self.called or time.perf_counter()
        calls = [{"id": "call", "type": "function", "function": self.call}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        return reply({"choices": [{"message": message, "finish_reason": "tool_calls"}]})

    async def rest(self, request):
        route = request.match_info["route"]
        if route.startswith(("interactions/", "webhooks/")):
            body = await request.read()
            self.responses.put_nowait((time.perf_counter(), body.decode(errors="replace")))
        if request.method == "POST" and route.startswith("webhooks/"):
            return reply(self.message(next(self.ids), OWNER + 1000, BOT, ""))
        if request.method == "PUT" and route.endswith("/commands") and not self.commands.done():
            self.commands.set_result([it["name"] for it in await request.json()])
        return await super().rest(request)

    async def text_of(self, request):
        """The words of a message with a picture come before its file."""
        if request.content_type == "application/json":
            return await super().text_of(request)
        return (await request.read())[:4000].decode(errors="replace")

    async def other(self, request):
        host = request.path.split("/")[1]
        if host == "pages.example":
            return web.Response(text=PAGE, content_type="text/html")
        asked = f"{request.path}?{request.query_string}"
        for sign, answer in LOOKUPS.get(host, {}).items():
            if sign in asked:
                return reply(answer)
        raise web.HTTPNotFound

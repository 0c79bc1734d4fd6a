"""A Discord and a model on loopback that answer at once, for benchmarks.

The model repeats the tickets, such as T17T, of the message that it is asked about. A message to a
channel that holds a ticket is that ticket's answer. The strict stand-ins beside this file check the
protocol.
"""

import asyncio
import itertools
import json
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress

from aiohttp import WSMsgType, web

BOT, OWNER = 100, 101
LONG_AGO = "2024-01-01T00:00:00+00:00"
TICKET = re.compile(rb"T(\d+)T")


def user(number):
    return {
        "id": str(number),
        "username": f"user{number}",
        "discriminator": "0",
        "avatar": None,
        "bot": number == BOT,
    }


def reply(body):
    # discord.py does not read JSON whose content type names a charset.
    return web.Response(body=json.dumps(body).encode(), content_type="application/json")


class World:
    def __init__(self):
        self.ids = itertools.count(1 << 40)
        self.sequence = itertools.count(1)
        self.identified = asyncio.get_running_loop().create_future()
        self.waiting = {}
        # She fetches a message again if hundreds have come since.
        self.said = {}
        self.answered = defaultdict(list)
        self.messages_sent = 0
        self.photo = b""
        self.files = {}
        self.downloads = Counter()
        self.last_request = b""
        self.padding = ""
        # A request to the model takes as long as it would at this many bits a second.
        self.uplink = None
        self.listing = b"[]"
        # What she has posted, with its time, and the model's reply to a watched picture.
        self.posted = asyncio.Queue()
        self.check_watch = None
        # The model's reply to a question with no ticket, such as a spoken one.
        self.answer = None
        # Discord requests, by the last part of their route.
        self.requests = Counter()

    async def __aenter__(self):
        app = web.Application(client_max_size=1 << 27)
        app.router.add_get("/socket{rest:.*}", self.gateway)
        app.router.add_post("/v1/chat/completions", self.complete)
        app.router.add_get("/attachments/{name}", self.attachment)
        app.router.add_route("*", "/api/v10/{route:.*}", self.rest)
        app.router.add_route("*", "/{route:.*}", self.other)
        self.runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self.runner.addresses[0][1]}"
        self.gateway_url = self.origin.replace("http", "ws") + "/socket"
        return self

    async def __aexit__(self, *_):
        await self.runner.cleanup()

    async def say(self, person=OWNER, with_photo=False, extra=None, opening=""):
        """Sends a DM. Returns its ticket, and a future of the seconds that its answer took."""
        ticket = next(self.ids)
        message = self.message(
            ticket, person + 1000, person, f"{opening}What about this? T{ticket}T"
        )
        if with_photo:
            url = f"{self.origin}/attachments/{ticket}.jpg"
            file = {"id": str(ticket), "filename": "photo.jpg", "size": len(self.photo)}
            message["attachments"] = [
                file | {"url": url, "proxy_url": url, "content_type": "image/jpeg"}
            ]
        answer = asyncio.get_running_loop().create_future()
        self.waiting[ticket] = (time.perf_counter(), answer)
        self.said[str(ticket)] = message | (extra or {})
        await self.dispatch("MESSAGE_CREATE", self.said[str(ticket)])
        return ticket, answer

    async def run(self, command, **texts):
        """Runs a slash command in the owner's DM."""
        options = [{"name": name, "type": 3, "value": text} for name, text in texts.items()]
        data = {"id": str(BOT), "name": command, "type": 1, "options": options}
        await self.interact(2, data)

    async def interact(self, kind, data, person=OWNER, **extra):
        ids = {"id": next(self.ids), "application_id": BOT, "channel_id": person + 1000}
        interaction = {name: str(number) for name, number in ids.items()}
        interaction |= {"type": kind, "data": data, "token": "token", "version": 1, "context": 1}
        interaction |= {"user": user(person), "locale": "en-US", "entitlements": []} | extra
        await self.dispatch("INTERACTION_CREATE", interaction | {"attachment_size_limit": 1 << 23})

    def message(self, number, channel, author, content):
        return {
            "id": str(number),
            "channel_id": str(channel),
            "author": user(author),
            "content": content,
            "timestamp": LONG_AGO,
            "edited_timestamp": None,
            "type": 0,
            **dict.fromkeys(["tts", "mention_everyone", "pinned"], False),
            **{name: [] for name in ["mentions", "mention_roles", "attachments", "embeds"]},
        }

    async def dispatch(self, event, body):
        await self.socket.send_json({"op": 0, "t": event, "s": next(self.sequence), "d": body})

    async def gateway(self, request):
        self.socket = socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        async for frame in socket:
            operation = json.loads(frame.data)["op"] if frame.type == WSMsgType.TEXT else None
            if operation == 1:
                await socket.send_json({"op": 11})
            elif operation == 2:
                self.identified.set_result(time.perf_counter())
                ready = {"v": 10, "user": user(BOT), "guilds": [], "session_id": "session"}
                ready["resume_gateway_url"] = self.gateway_url
                ready["application"] = {"id": str(BOT), "flags": 1 << 19}
                await self.dispatch("READY", ready)
        return socket

    async def attachment(self, request):
        name = request.match_info["name"]
        self.downloads[name] += 1
        if name not in self.files:
            return web.Response(body=self.photo, content_type="image/jpeg")
        # In pieces, so that a large file does not hold up the other requests.
        response, file = web.StreamResponse(), memoryview(self.files[name])
        response.content_length = len(file)
        await response.prepare(request)
        with suppress(ConnectionError):
            for start in range(0, len(file), 1 << 18):
                await response.write(file[start : start + (1 << 18)])
                await asyncio.sleep(0)
        return response

    async def rest(self, request):
        self.requests[request.path.rsplit("/", 1)[-1]] += 1
        match [request.method, *request.match_info["route"].split("/")]:
            case ["POST" | "PATCH", "channels", channel, "messages", *edited]:
                content = await self.text_of(request)
                if not edited:
                    self.messages_sent += 1
                    self.posted.put_nowait((time.perf_counter(), content))
                self.note_answer(int(channel) - 1000, content, is_new=not edited)
                number = edited[0] if edited else next(self.ids)
                return reply(self.message(number, channel, BOT, content))
            case ["GET", "channels", _, "messages"]:
                return web.Response(body=self.listing, content_type="application/json")
            case ["GET", "channels", _, "messages", message] if message in self.said:
                return reply(self.said[message])
            case ["GET", "channels", channel]:
                return reply({"id": channel, "type": 1, "recipients": [user(int(channel) - 1000)]})
            case ["GET", "gateway", *_]:
                limit = {"total": 1000, "remaining": 999, "reset_after": 1, "max_concurrency": 1}
                return reply({"url": self.gateway_url, "shards": 1, "session_start_limit": limit})
            case ["GET", "users", "@me"]:
                return reply(user(BOT))
            case ["GET", "oauth2", "applications", "@me"]:
                words = dict.fromkeys(["name", "description", "verify_key"], "bot")
                facts = {"id": str(BOT), "icon": None, "owner": user(OWNER), "flags": 1 << 19}
                return reply(words | facts | {"bot_public": True, "bot_require_code_grant": False})
            case ["POST", "users", "@me", "channels"] if self.check_watch or self.answer:
                return reply({"id": str(OWNER + 1000), "type": 1, "recipients": [user(OWNER)]})
            case ["POST", "interactions", *_]:
                return web.Response(status=204)
            case ["PATCH", "webhooks", *_]:
                return reply(self.message(1, OWNER + 1000, BOT, await self.text_of(request)))
            case ["PUT", "applications", _, "commands"]:
                return reply([])
            case [_, "channels", _, "typing"] | [_, "channels", _, "messages", _, "reactions", *_]:
                return web.Response(status=204)
        raise web.HTTPNotFound

    async def other(self, request):
        raise web.HTTPNotFound

    async def text_of(self, request):
        """A very long answer comes as a file, whose end stands for the message."""
        if request.content_type == "application/json":
            return (await request.json()).get("content", "")
        return (await request.read())[-1000:].decode(errors="replace")

    def note_answer(self, person, content, is_new):
        for ticket in map(int, TICKET.findall(content.encode())):
            waiting = self.waiting.pop(ticket, None)
            if waiting or is_new:
                self.answered[person].append(ticket)
            if waiting:
                waiting[1].set_result(time.perf_counter() - waiting[0])

    async def complete(self, request):
        body = await request.read()
        if self.uplink:
            await asyncio.sleep(len(body) * 8 / self.uplink)
        is_turn = b'"tools"' in body
        if is_turn:
            self.last_request = body
        # Magpie opens a message with its situation, and may join several lines in it.
        opening = b"(Situation: " if b"(Situation: " in body else b"What about this? T"
        found = re.findall(rb"What about this\? (T\d+T)", body[max(body.rfind(opening), 0) :])
        # Background work on memory is told that there is nothing to learn.
        nothing = '{"candidates": [], "decisions": [], "focus": "", "profile": ""}'
        message = {"role": "assistant", "content": nothing}
        if found and is_turn:
            message["content"] = f"It is a spoon. {b' '.join(found).decode()}"
        elif self.answer and is_turn:
            message["content"] = self.answer
        elif b"I am waiting until" in body:
            message["content"] = await self.check_watch(body)
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        if not re.search(rb'"stream": ?true', body):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return reply({"id": "reply", "choices": [choice], "usage": usage})
        choices = [
            {"delta": message, "finish_reason": None},
            {"delta": {}, "finish_reason": "stop"},
        ]
        padding = self.padding if is_turn else ""
        pieces = [padding[at : at + 4] for at in range(0, len(padding), 4)]
        choices[:0] = [{"delta": {"content": piece}, "finish_reason": None} for piece in pieces]
        events = [{"id": "reply", "choices": [{"index": 0} | it], "usage": usage} for it in choices]
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
        return web.Response(text=stream, content_type="text/event-stream")

"""The three ways in which people call her. Each case checks its answer, and returns its seconds."""

import asyncio
import json
import re
import shlex
import time
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, ClassVar

from benches.bots import Bot
from benches.overheard import CHANNEL, FRIEND, LINE, SERVER, join_server
from tests.stand_ins.instant import BOT, OWNER, user

# A command has ended once it has sent nothing more for this long.
QUIET_SECONDS = 0.02
PATIENCE_SECONDS = 15
COMMAND, PRESS, FORM = 2, 3, 5


class Job(Enum):
    """What the work is in proportion to."""

    FIXED = "Fixed"
    LIBRARY = "Library"


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Case:
    """In its texts, `$run` stands for a digit that differs in each run, and `$all` for all pictures."""

    kind: ClassVar[str]
    name: str
    _: KW_ONLY
    # Tells it from other cases of the same command.
    detail: str = ""
    job: Job = Job.FIXED
    # A pattern that its answer must hold.
    expect: str = ""
    runs: int = 3
    # It erases much, so it runs once, on a copy of its own.
    alone: bool = False

    def title(self) -> str:
        return f"`{self.name}` {self.detail}".strip()

    def check(self, answer: str) -> None:
        if not re.search(self.expect, answer):
            raise WrongAnswer(answer[:400])

    async def seconds(self, bot: Bot, values: dict[str, str]) -> float:
        raise NotImplementedError


def filled(template: Any, values: dict[str, str]) -> Any:
    return json.loads(re.sub(r"\$(run|all)", lambda name: values[name[1]], json.dumps(template)))


def attachment(bot: Bot, name: str) -> dict[str, object]:
    url, size = f"{bot.world.origin}/attachments/{name}", len(bot.world.files[name])
    return {"id": "1", "filename": name, "size": size, "url": url, "proxy_url": url}


@dataclass(frozen=True)
class Cli(Case):
    """From the start of the process to its end."""

    kind = "Command line"
    arguments: str = ""
    stdin: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    async def seconds(self, bot: Bot, values: dict[str, str]) -> float:
        words = shlex.split(filled(f"{self.name} {self.arguments}", values))
        pipe, started = asyncio.subprocess.PIPE, time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            bot.command.arguments[0],
            *words,
            env=bot.command.variables | self.variables,
            cwd=bot.command.home,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        output, log = await process.communicate(self.stdin.encode())
        seconds = time.perf_counter() - started
        if process.returncode:
            raise WrongAnswer(log.decode()[-400:])
        self.check(output.decode())
        return seconds


@dataclass(frozen=True)
class Start(Case):
    """From the start of the bot to its login."""

    kind = Cli.kind

    async def seconds(self, bot: Bot, values: dict[str, str]) -> float:
        return bot.start_ms / 1000


@dataclass(frozen=True)
class Slash(Case):
    """From the gateway's event to the last response. A form or an offer is accepted at once."""

    kind = "Slash command"
    options: dict[str, object] = field(default_factory=dict)
    person: int = OWNER
    # It is in a message's menu, and is used on a photo.
    is_menu: bool = False
    accepts: bool = False

    async def seconds(self, bot: Bot, values: dict[str, str]) -> float:
        world, options = bot.world, filled(self.options, values)
        message = world.message(next(world.ids), self.person + 1000, BOT, "A harbour")
        data: dict[str, object] = {"id": str(BOT), "name": self.name, "type": 1}
        data["options"] = [
            {"name": name, "type": 3 if isinstance(value, str) else 4, "value": value}
            for name, value in options.items()
        ]
        if self.is_menu:
            target = message | {"attachments": [attachment(bot, "photo.jpg")]}
            data |= {"type": 3, "target_id": message["id"]}
            data |= {"resolved": {"messages": {message["id"]: target}}}

        async def ask(kind: int, data: object, pattern: str, **extra: object) -> tuple[float, str]:
            started, last, answer = time.perf_counter(), 0.0, ""
            await world.interact(kind, data, self.person, **extra)
            while True:
                is_answered = re.search(pattern, answer)
                try:
                    wait = QUIET_SECONDS if is_answered else PATIENCE_SECONDS
                    last, more = await asyncio.wait_for(world.responses.get(), wait)
                    answer += more
                except TimeoutError:
                    if is_answered:
                        return last - started, is_answered[0]
                    raise WrongAnswer(answer[-400:]) from None

        if not self.accepts:
            return (await ask(COMMAND, data, self.expect))[0]
        first, custom_id = await ask(COMMAND, data, r'(?<="custom_id":")(offer:)?\d+')
        reply: dict[str, object] = {"custom_id": custom_id, "component_type": 2}
        if self.is_menu:
            typed = {"type": 4, "custom_id": "about", "value": "A harbour"}
            reply["components"] = [{"type": 1, "components": [typed]}]
        second, _ = await ask(FORM if self.is_menu else PRESS, reply, self.expect, message=message)
        return first + second

    def title(self) -> str:
        return super().title() if self.is_menu else f"`/{super().title()[1:]}"


@dataclass(frozen=True)
class Tool(Case):
    """From the model's call to the request that holds its result."""

    kind = "Tool"
    arguments: dict[str, object] = field(default_factory=dict)
    file: str = ""
    # What the message must name for the call to run.
    says: str = ""
    in_channel: bool = False
    expect: str = field(default="^done", kw_only=True)

    async def seconds(self, bot: Bot, values: dict[str, str]) -> float:
        world = bot.world
        result = world.script(self.name, filled(self.arguments, values))
        message: dict[str, object] = {
            "attachments": [attachment(bot, self.file)] if self.file else []
        }
        if self.in_channel:
            await join_server(world)
            talk = [world.message(number, CHANNEL, FRIEND, LINE) for number in range(50, 0, -1)]
            world.listing = json.dumps(talk).encode()
            message |= {
                "channel_id": str(CHANNEL),
                "guild_id": str(SERVER),
                "mentions": [user(BOT)],
            }
        _, answered = await world.say(extra=message, opening=f"{self.says} ")
        try:
            (seconds, text), _ = await asyncio.wait_for(
                asyncio.gather(result, answered), PATIENCE_SECONDS
            )
        except TimeoutError:
            raise WrongAnswer("there was none") from None
        finally:
            world.listing, world.call = b"[]", None
        self.check(text)
        return float(seconds)

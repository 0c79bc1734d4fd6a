"""Starts Magpie or her peer against the instant stand-ins, in a home of its own."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.stand_ins.instant import OWNER, World

TOKEN = "MTAw.stand-in.not-a-real-token"
PATIENCE_SECONDS = 120

# Its tokenizer would download a table. A length estimate takes its place, which favours it.
START_PEER = """
import sys, types, discord, tiktoken, yarl
discord.http.Route.BASE = sys.argv[1] + "/api/v10"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(sys.argv[2])
estimate = types.SimpleNamespace(encode=lambda text, **_: range(len(text) // 4))
tiktoken.get_encoding = lambda _: estimate
from nanobot.cli.entry import main
sys.argv = ["nanobot", "gateway", "--foreground"]
main()
"""


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    variables: dict[str, str]

    def run(self, *arguments: str) -> None:
        """Runs the same program with other arguments."""
        command = [self.arguments[0], *arguments]
        subprocess.run(command, env=self.variables, cwd=self.home, check=True, capture_output=True)

    @property
    def home(self) -> Path:
        return Path(self.variables["HOME"])


Launcher = Callable[[World, Path], Command]


@dataclass(frozen=True)
class Bot:
    world: World
    process: psutil.Process
    start_ms: float
    command: Command

    def megabytes(self) -> float:
        """Resident memory, with that of any child process."""
        family = [self.process, *self.process.children(recursive=True)]
        return float(sum(member.memory_info().rss for member in family) / 1e6)

    async def turn_ms(self, with_photo: bool = False) -> float:
        _, answer = await self.world.say(with_photo=with_photo)
        seconds: float = await asyncio.wait_for(answer, PATIENCE_SECONDS)
        return seconds * 1000


def magpie(binary: Path, local_models: bool = False) -> Launcher:
    def launch(world: World, home: Path) -> Command:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "DISCORD_TOKEN": TOKEN,
            "MAGPIE_DISCORD_API": world.origin,
            "MAGPIE_LOOKUP_API": world.origin,
            "MAGPIE_DATA_DIR": str(home / "data"),
            "MAGPIE_MODEL": "instant",
            "MAGPIE_MODEL_URL": f"{world.origin}/v1",
            "MAGPIE_MODEL_CONTEXT": "200000",
            "MAGPIE_LOCAL_MODELS": "" if local_models else "off",
        }
        return Command([str(binary.resolve()), "serve"], variables)

    return launch


def nanobot(world: World, home: Path) -> Command:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = {
        "agents": {"defaults": {"model": "instant", "provider": "custom"}},
        "providers": {"custom": {"apiKey": "none", "apiBase": f"{world.origin}/v1"}},
        "channels": {
            "discord": {"enabled": True, "token": TOKEN, "allowFrom": [str(OWNER)]},
            "websocket": {"enabled": False},
        },
        "gateway": {"port": port},
    }
    (home / ".nanobot").mkdir()
    (home / ".nanobot/config.json").write_text(json.dumps(config))
    arguments = [sys.executable, "-c", START_PEER, world.origin, world.gateway_url]
    return Command(arguments, {"PATH": os.environ["PATH"], "HOME": str(home)})


@asynccontextmanager
async def running(
    launch: Launcher, prepare: Callable[[Command], None] | None = None, kind: type[World] = World
) -> AsyncIterator[Bot]:
    async with kind() as world:
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as log:
            command = launch(world, Path(home))
            if prepare:
                await asyncio.to_thread(prepare, command)
            started = time.perf_counter()
            process = await asyncio.create_subprocess_exec(
                *command.arguments, env=command.variables, cwd=home, stdout=log, stderr=log
            )
            try:
                identified = await asyncio.wait_for(world.identified, PATIENCE_SECONDS)
                yield Bot(
                    world, psutil.Process(process.pid), (identified - started) * 1000, command
                )
            except TimeoutError:
                log.seek(0)
                sys.exit(f"the bot fell silent:\n{log.read()[-3000:]}")
            finally:
                if process.returncode is None:
                    process.kill()
                await process.wait()

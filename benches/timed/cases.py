"""What is timed, in the order in which it runs, and why the rest is not."""

import json

from benches.timed.folder import GUEST
from benches.timed.interfaces import Case, Cli, Job, Slash, Start, Tool

LIBRARY = Job.LIBRARY

NOT_TIMED = {
    "It waits for a person's answers": ["setup"],
    "It needs a microphone, and `benches/talk.py` times it": [
        "talk start",
        "talk stop",
        "talk toggle",
    ],
    "It works on its own cases, and reads no data folder": [
        "eval",
        "eval generate",
        "eval check",
        "eval write-back",
    ],
    "It changes the installation, and opens no database": ["autostart", "move-home"],
}

MCP_CLIENT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "timings", "version": "1"},
}
MCP_SESSION = "".join(
    json.dumps({"jsonrpc": "2.0"} | message) + "\n"
    for message in list[dict[str, object]](
        [
            {"id": 1, "method": "initialize", "params": MCP_CLIENT},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ]
    )
)
LINK = "https://pages.example/harbours"
LOOKUPS = "images videos places price reviews artwork trends"

TOOLS: list[Case] = [
    # These come first, since a private picture in the history would turn them into offers. Some
    # services ask for a pause between two requests.
    Tool("web_search", {"query": "camera"}, runs=1),
    *(Tool(f"search_{topic}", {"query": "camera"}, runs=1) for topic in LOOKUPS.split()),
    Tool("search_music", {"query": "camera"}, runs=1, detail="with MusicBrainz's pause"),
    Tool("read_link", {"url": LINK}, says=LINK, runs=1),
    Tool("read_channel", in_channel=True),
    Tool("memory_write", {"text": "Keeps $run bees"}),
    Tool("memory_read", {"query": "harbour"}, job=LIBRARY),
    Tool("memory_forget", {"fact": "Fact17"}, job=LIBRARY),
    Tool("search_conversations", {"query": "harbour"}, job=LIBRARY),
    Tool("set_time_zone", {"zone": "Europe/Lisbon"}),
    Tool("set_reminder", {"text": "Feed $run bees", "at": "PT2H"}),
    Tool("change_reminder", {"id": "$run", "text": "Feed the bees"}),
    Tool("list_reminders", job=LIBRARY),
    Tool("recall_image", {"query": "harbour"}, job=LIBRARY),
    Tool("list_pictures", {"query": "harbour"}, job=LIBRARY),
    Tool("show_picture", {"picture": "$run"}),
    Tool("edit_pictures", {"pictures": "$run", "about": "A kite"}),
    Tool("forget_pictures", {"pictures": "$run"}),
    Tool("send_file", {"name": "pictures.zip", "pictures": "1-20"}),
    Tool("view_capture", {"file": "shot-$run.jpg"}, job=LIBRARY),
    Tool("look_closer", {"region": "0%,0%,50%,50%", "picture": "#$run"}),
    Tool("remember_image", {"about": "A kite"}, "photo.jpg"),
    Tool("read_file", {"name": "notes.txt", "find": "boats"}, "notes.txt"),
    Tool("look_at_screen"),
    Tool("look_at_window", {"name": "monitor 1"}, says="monitor 1"),
    Tool("send_screenshot"),
    Tool("watch_screen", {"until": "the render finishes"}),
    Tool("offer_screen", {"action": "save"}),
]

SLASH_COMMANDS: list[Case] = [
    Slash("ask", {"question": "What is a harbour?"}, expect="spoon"),
    Slash("Look this up", is_menu=True, expect="spoon"),
    Slash("Remember this", is_menu=True, accepts=True, expect="✓"),
    Slash("remember", {"about": "Keeps $run hens"}, expect="✓"),
    Slash("recall", {"query": "harbour"}, job=LIBRARY, expect="harbour"),
    Slash("pictures", job=LIBRARY, expect="custom_id"),
    Slash("forget", {"picture": "3$run"}, expect="Forgot"),
    Slash("memory", job=LIBRARY, expect="Page 1 of"),
    Slash("reminders", job=LIBRARY, expect="custom_id"),
    Slash("screen", {"question": "What is this?"}, expect="spoon"),
    Slash("screenshot", expect="filename"),
    Slash("capture", expect="capture-"),
    Slash("watch", expect="watch"),
    Slash("settings", expect="custom_id"),
    Slash("status", job=LIBRARY, expect="Model"),
    Slash("privacy", expect="What leaves"),
    Slash("mode", expect="conversation mode"),
    Slash("help", expect="DM me"),
]

COMMANDS: list[Case] = [
    Start("serve", runs=1),
    # A new process indexes all the facts for its first question. The bot keeps that index.
    Cli("ask", "'What is a harbour?'", expect="spoon"),
    Cli("chat", stdin="What is a harbour?\n", expect="spoon"),
    Cli("mcp", stdin=MCP_SESSION, expect="recall_image"),
    Cli("remember", "photo.jpg --about 'A kite'"),
    Cli("import", "album", detail="of 20", runs=1),
    Cli("recall", "harbour", job=LIBRARY, expect="harbour"),
    Cli("list", job=LIBRARY, expect="#"),
    Cli("list", "harbour --album half --from 2020", detail="with filters", job=LIBRARY, expect="#"),
    Cli("list", "--duplicates --json", detail="of duplicates", job=LIBRARY, expect=r'of":\d+00\b'),
    Cli("forget", "4$run", expect="Forgot"),
    Cli("capture", expect="capture-"),
    Cli("memory show", job=LIBRARY, expect="Fact1 "),
    Cli("memory export", job=LIBRARY, expect="Fact1 "),
    Cli("memory search", "harbour", job=LIBRARY, expect="harbour"),
    Cli("memory add", "Keeps $run goats"),
    Cli("memory correct", "2$run Keeps no goats"),
    Cli("memory undo", "2$run"),
    # It looks through all her answers for the fact.
    Cli("memory forget", "2$run", job=LIBRARY),
    Cli("memory learn"),
    Cli("memory photos", "off"),
    Cli("memory time-zone", "Europe/Berlin"),
    Cli("memory pause"),
    Cli("memory resume"),
    Cli("reminders", job=LIBRARY, expect="#"),
    Cli("reminders cancel", "1$run"),
    Cli("settings", expect="footer"),
    Cli("settings set", "footer full"),
    Cli("status", job=LIBRARY, expect="Model"),
    Cli("privacy"),
    Cli("audit", expect="done"),
    Cli("completions", "bash", expect="magpie"),
    Cli("doctor", job=LIBRARY, runs=1, expect="ok +database"),
    Cli("export", "all.zip", job=LIBRARY, runs=1),
    Cli("restore", "all.zip", variables={"MAGPIE_DATA_DIR": "restored"}, job=LIBRARY, runs=1),
]

# Discord sends a choice as its number.
ERASE: dict[str, object] = {"action": 9}
ERASURES: list[Case] = [
    Cli("forget", "$all", detail="of all", job=LIBRARY, alone=True, expect="Forgot"),
    Cli("memory erase", "--yes", job=LIBRARY, alone=True, expect="Erased"),
    Cli("settings set", "history-days 12", detail="to half the history", job=LIBRARY, alone=True),
    Slash("reset", accepts=True, job=LIBRARY, alone=True, expect="forgotten"),
    Slash(
        "memory",
        ERASE,
        GUEST,
        accepts=True,
        detail="erase, by a guest",
        job=LIBRARY,
        alone=True,
        expect="Erased",
    ),
]

# The screen stays on until the last case.
CASES = [*TOOLS, *SLASH_COMMANDS, *COMMANDS, Tool("stop_looking", runs=1), *ERASURES]

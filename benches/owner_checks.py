"""Removes each access check in turn, and shows whether the randomised leak test notices.

    python benches/owner_checks.py

A copy of the tree is built once, with every method of `Caller` that decides something able to
wave through one place that calls it. Which place is read from a file beside the binary.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# What each method answers when its check is removed. 200 and 201 are the test's open channel.
WAVED_THROUGH = {
    "identify": "Asker::Owner(Owner(()))",
    "owner": "Ok(Owner(()))",
    "owner_in_private": "Ok(OwnerInPrivate(Owner(())))",
    "may_show": "Ok(())",
    "reach": "Reach::Everything(Owner(()))",
    "audience": "Audience::Channel(ChannelId(201))",
    "circle": "Circle::Server(ServerId(200))",
    "circles_in_view": "None",
    "at_work": "Some(OwnerInPrivate(Owner(())))",
    "place": "Place::Private",
}
ASK = "crate::base::access::is_removed()"
SEPARATOR = "\0"
IS_REMOVED = """
#[track_caller]
pub fn is_removed() -> bool {
    let chosen = std::env::current_exe().unwrap().with_file_name("removed-check");
    let here = std::panic::Location::caller();
    let file = here.file().trim_start_matches("src/front_ends/../../");
    std::fs::read_to_string(chosen).is_ok_and(|it| it == format!("{file}:{}", here.line()))
}
"""
# On anything else, `.owner()` only unwraps a proof and `.place(…)` moves a file.
ANYWHERE = "|".join(name for name in WAVED_THROUGH if name not in ("owner", "place"))
CHECK = re.compile(rf"(?:caller|visit|self)\s*\.(?:owner|place)\(\)|\.(?:{ANYWHERE})\(")
# Only the owner, at their own terminal, ever reaches these.
OWNERS_ALONE = re.compile(r"^src/(base/access|front_ends/(cli|eval|terminal)|people/memory/block)")


def checks(tree: Path) -> list[str]:
    found = []
    for path in sorted([*tree.glob("src/**/*.rs"), *tree.glob("commands/*.rs")]):
        name, code = path.relative_to(tree), path.read_text().split("#[cfg(test)]")[0]
        if not OWNERS_ALONE.search(name.as_posix()):
            lines = {code.count("\n", 0, match.end()) + 1 for match in CHECK.finditer(code)}
            found += [f"{name}:{line}" for line in sorted(lines)]
    return found


def make_removable(tree: Path) -> None:
    access, identity = (tree / f"src/base/access/{name}.rs" for name in ("mod", "identity"))
    code = SEPARATOR.join([access.read_text(), identity.read_text()])
    for name, answer in WAVED_THROUGH.items():
        method = rf"pub fn {name}\([^)]*\) -> (?!Owner \{{)[^{{]*\{{"
        removable = rf"#[track_caller] \g<0> if {ASK} {{ return {answer}; }}"
        code, count = re.subn(method, removable, code)
        if count != 1:
            sys.exit(f"access has {count} methods named {name}")
    access_code, identity_code = code.split(SEPARATOR)
    access.write_text(access_code + IS_REMOVED)
    identity.write_text(identity_code)
    visit = tree / "src/front_ends/discord/interaction.rs"
    # The closure stands for this method's own line, and the rest for each place that calls it.
    method = r"pub fn owner\([^{]*\{\s*"
    own = f"if (|| {ASK})() "
    waved = "{ return Ok(crate::base::access::identity::terminal_owner()); } "
    visit.write_text(re.sub(method, rf"#[track_caller] \g<0>{own}{waved}", visit.read_text()))


def build(tree: Path, binaries: Path) -> str:
    """Returns the test program."""
    cargo = [os.environ.get("CARGO", "cargo"), "test", "--test", "suite", "--no-run"]
    printed = subprocess.check_output(
        [*cargo, "--message-format=json-render-diagnostics"], cwd=tree
    )
    for line in printed.splitlines():
        if program := json.loads(line).get("executable"):
            shutil.copy(program, binaries)
    return str(next(binaries.glob("suite-*")))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tree, binaries = Path(folder, "tree"), Path(folder, "bin")
        binaries.mkdir()
        subprocess.run(["git", "clone", "--quiet", ".", tree], check=True)
        places = sys.argv[1:] or checks(tree)
        make_removable(tree)
        test = [build(tree, binaries), "leaks::"]
        variables = os.environ | {"MAGPIE_TEST_BIN": str(binaries), "RUST_BACKTRACE": "0"}
        for place in ["nothing", *places]:
            (binaries / "removed-check").write_text(place)
            ran = subprocess.run(test, env=variables, capture_output=True, text=True, check=False)
            reason = re.search(r"panicked at .*\n(.*)", ran.stdout)
            print(f"{place}: {'FAILS, ' + reason[1][:100] if reason else 'passes'}", flush=True)
            if place == "nothing" and ran.returncode:
                sys.exit("the test must pass with every check in place")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Runs clang-tidy on the given translation units of the release build, or on all of them.

A file that passed is remembered by a hash of everything that it includes, its flags and the
configuration, so that a warm run checks only what changed.
"""
import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cep-tidy"
# Versions before 21 also go through the system's headers, which takes them twice as long.
CLANG_TIDY = "clang-tidy-22"
KEPT_FLAGS = ("-D", "-I", "-isystem", "-std=", "/")


def flags_of(entry: dict) -> list[str]:
    """Defines and include paths, without g++'s precompiled header, which clang cannot read."""
    words = shlex.split(entry["command"])[1:]
    return [word for word in words
            if word.startswith(KEPT_FLAGS) and word != entry["file"] and "cmake_pch" not in word]


def fingerprint(source: str, flags: list[str], tools: bytes) -> str:
    rule = subprocess.run(["c++", "-MM", *flags, source], check=True, capture_output=True, text=True)
    digest = hashlib.sha256(tools + " ".join(flags).replace(str(ROOT), "").encode())
    for included in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(Path(included).read_bytes())
    return digest.hexdigest()


def passes(entry: dict, tools: bytes) -> bool:
    source, flags = entry["file"], flags_of(entry)
    stamp = CACHE / fingerprint(source, flags, tools)
    if stamp.exists():
        return True
    result = subprocess.run([CLANG_TIDY, "--quiet", source, "--", *flags],
                            capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()

    entries = {Path(entry["file"]): entry
               for entry in json.loads((BUILD / "compile_commands.json").read_text())
               if "cmake_pch" not in entry["file"]}
    chosen = [file.resolve() for file in arguments.files] or list(entries)
    tools = (ROOT / ".clang-tidy").read_bytes() + subprocess.check_output(
        [CLANG_TIDY, "--version"]).splitlines()[0]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda file: passes(entries[file], tools), chosen))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Finds the programs that a comparison needs, and runs one under measurement."""

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

ROOT = Path(__file__).resolve().parent.parent
QUERIES = ROOT / "bench" / "queries"
DUCKDB_VERSION = "1.5.1"


class Failure(Exception):
    """Something that the user can read and act on."""


@dataclass(frozen=True)
class Measurement:
    wall_s: float
    cpu_s: float
    peak_mb: float
    messages: str


class Contender(Protocol):
    """Something to time, which leaves its answer in a file."""

    label: str
    answer: Path

    def measure(self) -> Measurement: ...


def keep_to_cores(count: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


@dataclass(frozen=True)
class Command:
    """A contender that is one run of a program."""

    label: str
    arguments: list
    answer: Path
    answers_on_stdout: bool = False
    cores: int = 2
    environment: dict[str, str] = field(default_factory=dict)

    def measure(self) -> Measurement:
        # Freeing the last run's pages is not this run's work.
        self.answer.unlink(missing_ok=True)
        stdout = self.answer if self.answers_on_stdout else os.devnull
        with open(stdout, "wb") as out, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            child = subprocess.Popen(
                self.arguments,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=errors,
                env=os.environ | self.environment,
                preexec_fn=lambda: keep_to_cores(self.cores),
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            messages = errors.read().decode(errors="replace").strip()
        if child.returncode != 0:
            raise Failure(f"{self.label} ended with status {child.returncode}:\n{messages}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Measurement(wall_s, cpu_s, usage.ru_maxrss * 1024 / 1e6, messages)


def output_of(arguments: list) -> str:
    done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{arguments[0]} ended with status {done.returncode}:\n{done.stderr.strip()}")
    return done.stdout.strip()


def find_built(folder: Path, name: str) -> Path:
    program = folder.resolve() / name
    if not program.is_file():
        raise Failure(f"{program} is not built: run ./dev build")
    return program


def find_duckdb(name: str | None) -> str:
    places = [name] if name else [ROOT / "build/duckdb/bin/duckdb", "duckdb"]
    program = next(filter(None, map(shutil.which, places)), None)
    if program is None:
        raise Failure(
            f"cannot find DuckDB's command line, '{name or 'duckdb'}'. To install it:\n"
            f"  micromamba create -y -p {ROOT}/build/duckdb -c conda-forge"
            f" duckdb-cli={DUCKDB_VERSION}\n"
            "Or name it with --duckdb or $DUCKDB, or put it on PATH."
        )
    return str(program)


def sql_text(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def require_same_rows(answers: str, rows: int, different: int) -> None:
    if different:
        raise Failure(f"{answers} differ in {different} of {rows} rows")
    if rows == 0:
        raise Failure("both answers are empty, which shows nothing: raise --scale")

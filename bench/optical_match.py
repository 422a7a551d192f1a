"""Times `cep soccer analyse` on a whole match of simulated optical tracking, in three forms.

    python3 bench/optical_match.py build/release/bin/cep

The simulator plays eight a side for an hour. Its positions are stretched to a full pitch, three
seeds are played one after another, and six players who mirror others are added. That makes 90
minutes of 22 players at 25 Hz: an input of the right size, but not a match to learn from.
"""

import argparse
import hashlib
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

RATE, PLAYERS, SIMULATED_PLAYERS = 25, 22, 16
STRETCH = (105 / 67.9, 68 / 52.5)
LABELS = [f"{('home', 'away')[n % 2]}_{n // 2 + 1}" for n in range(PLAYERS)]
METADATA = '<TracabMetaData><match iFrameRateFps="25"/></TracabMetaData>'

Place = tuple[float, float]


def frames(program: Path, minutes: float) -> Iterator[tuple[list[Place], float]]:
    """The ball's place and then the players', with the ball's height."""
    for seed in (1, 2, 3):
        flags = [f"--minutes={minutes / 3}", f"--seed={seed}", "--optical=0.05", "--out=-"]
        command = [str(program), "soccer", "simulate", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as simulator:
            rows = (line.split(",") for line in itertools.islice(simulator.stdout or [], 1, None))
            while frame := list(itertools.islice(rows, SIMULATED_PLAYERS + 1)):
                places = [(float(row[3]) * STRETCH[0], float(row[4]) * STRETCH[1]) for row in frame]
                places += [(x, -y) for x, y in places[3 : 3 + PLAYERS - SIMULATED_PLAYERS]]
                yield places, float(frame[0][5])


def write_inputs(program: Path, minutes: float, folder: Path) -> dict[str, list[str]]:
    """The arguments that analyse each form."""
    (folder / "match.xml").write_text(METADATA)
    names = {"wide": "wide.csv", "long": "long.csv", "Tracab": "match.dat"}
    with ExitStack() as files:
        wide, long, tracab = (files.enter_context(open(folder / n, "w")) for n in names.values())
        wide.write("frame,ball_z," + ",".join(f"{n}_x,{n}_y" for n in ["ball", *LABELS]) + "\n")
        long.write("time,object,team,x,y,z\n")
        for number, (places, height) in enumerate(frames(program, minutes)):
            cells = [f"{x:.2f},{y:.2f}" for x, y in places]
            wide.write(f"{number},{height},{','.join(cells)}\n")
            second = f"{number / RATE:.2f}"
            long.write(f"{second},ball,,{cells[0]},{height}\n")
            for label, cell in zip(LABELS, cells[1:], strict=True):
                long.write(f"{second},{label},{label[:4]},{cell},\n")
            ball, *people = (f"{x * 100:.0f},{y * 100:.0f}" for x, y in places)
            targets = "".join(
                f"{1 - n % 2},{n},{n // 2 + 1},{at},0;" for n, at in enumerate(people)
            )
            tracab.write(f"{number}:{targets}:{ball},{height * 100:.0f},0,H,Alive;:\n")
    inputs = {form: [str(folder / name)] for form, name in names.items()}
    inputs["Tracab"].append(f"--metadata={folder / 'match.xml'}")
    return inputs


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak of memory in MB."""
    began = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the analysis of a whole optical match.")
    parser.add_argument("program", type=Path)
    parser.add_argument("--minutes", type=float, default=90)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = folder / "results.jsonl"
        print("form    seconds  CPU seconds  peak MB  same bytes on one thread")
        for form, given in write_inputs(arguments.program, arguments.minutes, folder).items():
            command = [str(arguments.program), "soccer", "analyse", *given, f"--out={results}"]
            command.append(f"--report={folder / 'report.html'}")
            runs = []
            for _ in range(arguments.runs):
                results.unlink(missing_ok=True)
                runs.append(measure(command))
            expected = digest(results)
            measure([*command, "--threads=1"])
            clock, cpu, memory = (statistics.median(each) for each in zip(*runs, strict=True))
            print(f"{form:7} {clock:7.2f} {cpu:12.2f} {memory:8.0f}  {digest(results) == expected}")


if __name__ == "__main__":
    main()

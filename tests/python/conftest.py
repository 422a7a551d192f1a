import os
import subprocess
import time
from pathlib import Path

import pytest

BIN = Path(os.environ.get("CEP_BIN", Path(__file__).parents[2] / "build/release/bin"))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    """Runs `cep` to its end."""

    def run(*arguments, status=0, **options):
        done = subprocess.run([BIN / "cep", *arguments], capture_output=True, **options)
        assert done.returncode == status, done.stderr.decode()
        return done

    run.path = BIN / "cep"
    return run


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait

import subprocess
import sys

import pytest
from hypothesis import settings

from weftscan.service.environment import prepare_environment

prepare_environment()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def weftscan():
    """Run the real command and return the finished process, having checked its exit code."""

    def run(*arguments, code=0):
        command = [sys.executable, "-m", "weftscan", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=280)
        assert done.returncode == code, done.stderr
        return done

    return run

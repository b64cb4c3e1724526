import re
import subprocess
import sys

import pytest

COMMANDS = (
    "rolls",
    "orders list",
    "quality --csv",
    "lot 7",
    "gaps R-1",
    "cut R-1 --least 5 --most 10 --accept",
    "grade list.csv --length 20 --width 1500 --units metric",
)


@pytest.mark.system
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_that_touches_no_picture_starts_without_opencv_and_numba(command, store, loom, tmp_path):
    loom.roll(store, loom.defect(1, 500), number="R-1", lot="7")
    (tmp_path / "list.csv").write_text("position,length,width,class\n1,2,3,slub")
    words = [sys.executable, "-X", "importtime", "-m", "weftscan", *command.split(), "--data", store.data]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "typer" in (imported := re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert {"cv2", "numba"}.isdisjoint(imported)

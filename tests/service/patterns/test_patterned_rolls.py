"""Simulated stripes, checks and prints, through teaching and inspection."""

import json
import subprocess
import sys

import pytest

import weftscan
from tests.small_line import inspected, roll
from weftscan.service.styles.files import style_from_bytes, style_to_bytes
from weftscan.service.teaching.teach import teach
from weftscan.simulators.spec import STRIPE_FAULTS

pytestmark = pytest.mark.system

PRINT = "sim:twill?cameras=1&camera_px=1536&nuisance=0&pattern=print,80,160,drop=0.5"


def is_on(defect, planted):
    x, line, width, lines = planted["box_px"]
    return -16 <= defect.peak_x - x <= width + 16 and -16 <= defect.peak_line - line <= lines + 16


def run(*words):
    return subprocess.check_output([sys.executable, "-m", "weftscan", *map(str, words)], text=True)


def test_a_stored_check_finds_its_own_faults_and_ordinary_ones_in_another_lot():
    cloth = {"cameras": 1, "nuisance": 0, "pattern": "check,30"}
    style = style_from_bytes(style_to_bytes(teach("check", [roll(1.5, 1536, seed=1, defects=2, **cloth)])))
    kinds = ("hole", "stain", "slub", *STRIPE_FAULTS)
    plants = [f"{kind}@{0.5 + 0.25 * n},{70 + 15 * n}" + ",80" * (n > 2) for n, kind in enumerate(kinds)]
    source = roll(2, 1536, seed=2, plant=plants, brightness=0.85, stretch=1.02, **cloth)
    defects, gaps = inspected(source, style)
    assert style.can_pass
    assert not gaps
    assert all(any(is_on(defect, planted) for defect in defects) for planted in source.truth)
    assert all(any(is_on(defect, planted) for planted in source.truth) for defect in defects)


def test_a_print_has_the_same_defects_through_all_processes(tmp_path):
    taught = json.loads(run("teach", "leaves", f"{PRINT}&length_m=1.5&seed=1", "--data", tmp_path, "--json"))
    assert taught["pattern"] == pytest.approx({"across_mm": 80, "along_mm": 160, "drop_mm": 80}, abs=1)
    source = f"{PRINT}&length_m=1.5&seed=2&seam_m=1.2&defects=3&classes=missing-print,smear,misplaced-motif"
    alone = weftscan.inspect(source, "leaves", data=tmp_path)
    assert len(alone.defects) >= 4
    assert [each.class_ for each in alone.defects].count("seam") == 1
    options = "--style", "leaves", "--data", tmp_path, "--speed", "max", "--workers", 3, "--json"
    replayed = json.loads(run("replay", source, *options))
    assert not replayed["gaps"]
    assert [each["box_px"] for each in replayed["defects"]] == [list(each.box_px) for each in alone.defects]

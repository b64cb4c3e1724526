import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.drivers.source import Scale
from weftscan.service.detection.pipeline import inspect
from weftscan.service.detection.shapes import plain_name
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import Box, Picture
from weftscan.service.reports.build import report_roll
from weftscan.service.storage.ledger import Ledger
from weftscan.service.teaching.teach import teach
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

SCALE = Scale(0.14, 0.14)
CLOTH = np.random.default_rng(0).normal(120, 14, (300, 400))


def named(box, pixels):
    return plain_name(box, Picture(0, 0, pixels.clip(0, 255).astype(np.uint8)), (0, 4000), SCALE)


def test_shapes_are_judged_in_millimetres():
    assert [named(box, CLOTH) for box in (Box(0, 0, 8, 200), Box(0, 0, 200, 8), Box(9, 9, 16, 16))] == [
        "warp line",
        "weft line",
        "spot",
    ]
    assert plain_name(Box(0, 0, 20, 40), None, (0, 4000), Scale(0.14, 0.42)) == "warp line"


@pytest.mark.parametrize("gain", [0.3, 0.5, 0.8, 1.4])
@pytest.mark.parametrize("lines", [30, 100])
def test_a_bar_is_no_seam_however_heavy_or_ragged(gain, lines):
    pixels = CLOTH * (1 + 0.4 * np.sin(np.arange(400) / 4))  # a pattern with the period of stitches
    pixels[100 : 100 + lines] *= gain
    pixels[110:114] = np.random.default_rng(1).uniform(0, 255, 80).repeat(5)
    assert named(Box(0, 100, 4000, lines), pixels) == "weft line"


@given(
    st.builds(Box, st.integers(-500, 500), st.integers(-500, 500), st.integers(1, 4000), st.integers(1, 900)),
    st.integers(1, 300),
)
def test_any_box_gets_a_name_wherever_its_picture_lies(box, lines):
    assert named(box, CLOTH[:lines]) in {"warp line", "weft line", "spot", "stain"}


@pytest.mark.system
def test_a_simulated_seam_splits_the_roll_and_a_repeat_is_one_family():
    def roll(query):
        return SimulatedRoll(RollSpec.parse(f"sim:twill?cameras=1&camera_px=2048&{query}"))

    style = teach("twill", [roll("length_m=1&seed=1")])
    ledger = Ledger(StyleFacts.of(style))
    for _, progress in inspect(roll("length_m=3&seed=2&seam_m=1.2&repeat_m=0.4&plant=thick bar@2.4,100,10"), style):
        ledger.add(progress)
    record = json.loads(report_roll(ledger.roll()).to_json())
    assert [piece["start_m"] for piece in record["pieces"]] == [0, pytest.approx(1.2, abs=0.01)]
    assert [family["period_m"] for family in record["families"]] == [pytest.approx(0.4, rel=0.01)]
    assert len(record["families"][0]["defects"]) == 7

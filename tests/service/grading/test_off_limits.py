from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.errors import InputError
from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.grade import grade
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import IMPERIAL, METRIC, Rules, load_rules
from weftscan.service.model import Metre

GOOD = Metre(0, 1, 1500, (1, 1, 1), 1, True, 0, 0, 0, 30, 40)


def graded(shades=(1,) * 100, rules=METRIC, marks=(), **values):
    metres = [replace(GOOD, start_m=at, shade=(shade,) * 3) for at, shade in enumerate(shades)]
    return grade(marks, Cloth(len(metres), 1500, measured=tuple(replace(each, **values) for each in metres)), rules)


@given(st.floats(0.87, 1.13), st.floats(-0.08, 0.08), st.sampled_from([METRIC, IMPERIAL]))
def test_a_lot_within_13_percent_passes_with_a_drift_of_8(lot, drift, rules):
    result = graded(lot * (1 + np.linspace(0, drift, 100)), rules)
    assert (result.verdict, result.points) == ("pass", 0)


@pytest.mark.parametrize(
    ("cloth", "reason"),
    [
        ({"shades": [0.5] * 100}, "100.00 m is 50% darker than the style; 20% is allowed"),
        ({"shades": np.linspace(1.12, 0.87, 100)}, "differs in shade from other metres by over 16%"),
        ({"shade": (1.08, 1, 0.92)}, "from side to side by over 10%"),
        ({"barre_percent": 8}, "100.00 m has barré of over 4%"),
    ],
)
def test_plain_shading_and_barre_fail_unless_the_light_is_not_calibrated(cloth, reason):
    result = graded(**cloth)
    assert result.verdict == "fail" and any(reason in each for each in result.reasons)
    assert graded(**cloth, shade_graded=False).verdict == "pass"


def test_a_band_scores_for_each_metre_and_under_the_cap():
    shades = [1] * 40 + [0.8] * 3 + [1] * 57
    assert graded(shades).points == graded(shades, marks=[Mark(40.5, 10, 10, "hole")]).points == 12
    assert graded(shades).verdict == "pass"
    assert graded([1] * 3 + [0.8] * 4).points == 16  # the part that is like the style is the good one
    assert "a defect runs for more than 5 m" in graded([1] * 494 + [0.8] * 6).reasons


@pytest.mark.parametrize(
    ("limit", "within", "beyond"),
    [
        ({"skew_percent": 3}, {"skew_percent": -3}, {"skew_percent": -3.1}),
        ({"bow_percent": 1.5}, {"bow_percent": 0}, {"bow_percent": 1.6}),
        ({"least_picks": 29}, {"picks_per_cm": 29}, {"picks_per_cm": 28.9}),
        ({"most_ends": 127, "units": "imperial"}, {"ends_per_cm": 50}, {"ends_per_cm": 50.1}),
    ],
)
def test_a_buyers_limit_is_met_broken_or_not_shown_to_be_met(limit, within, beyond):
    rules = replace(METRIC, **limit)
    verdicts = [graded(rules=rules, **values).verdict for values in (within, beyond, dict.fromkeys(within))]
    assert verdicts == ["pass", "fail", "incomplete"]
    assert graded(**beyond).verdict == "pass"


def test_rules_that_were_stored_before_there_were_measurements_judge_none():
    stored = {key: value for key, value in asdict(METRIC).items() if "shade" not in key and "barre" not in key}
    assert graded([0.5] * 100, Rules.from_stored(stored), barre_percent=9).verdict == "pass"


def test_limits_that_nothing_could_meet_are_refused(tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "a.toml").write_text("limit = 20\nleast_picks = 31\nmost_picks = 29")
    with pytest.raises(InputError, match="`least_picks` is above `most_picks`"):
        load_rules("a", tmp_path)

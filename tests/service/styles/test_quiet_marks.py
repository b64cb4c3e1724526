import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.learning import pictured_defects
from tests.marks import MARKS, Marked
from tests.small_line import style
from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.detection.join import Joiner
from weftscan.service.model import Band, Box, Findings, Fragment, Picture
from weftscan.service.outputs.alarm_rules import AlarmRule
from weftscan.service.outputs.alarms import Alarms, Placing
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.files import style_from_bytes, style_to_bytes
from weftscan.service.styles.mark_traits import Traits, traits_of
from weftscan.service.styles.quiet_marks import QuietMarks
from weftscan.service.teaching.teach import teach
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

SCALE = Scale(0.14, 0.14)


@cache
def painted(kind):
    return Marked([kind] * 32, list(MARKS).index(kind)).defects()


def learnt(dismissed, confirmed=()):
    def rows(defects):
        return np.reshape([traits_of(d.picture, d.box, SCALE) for d in defects], (-1, len(Traits._fields)))

    return QuietMarks.fit(rows(dismissed), rows(confirmed))


def scoring(quiet, defects):
    return sum(not quiet.judged(defect, defect.picture, SCALE).harmless for defect in defects)


@pytest.mark.parametrize("kind", MARKS)
def test_dismissals_alone_quieten_their_own_kind_and_no_other(kind):
    quiet = learnt(painted(kind)[:16])
    assert scoring(quiet, painted(kind)[16:]) <= 3
    assert {scoring(quiet, painted(other)[:16]) for other in MARKS if other != kind} == {16}


def test_two_dismissed_kinds_do_not_excuse_what_lies_between_them():
    quiet = learnt(painted("speck")[:16] + painted("lint")[:16])
    assert scoring(quiet, painted("speck")[16:]) <= 3 and scoring(quiet, painted("lint")[16:]) <= 3
    assert scoring(quiet, painted("bright speck") + painted("dark fibre")) == 64


def test_one_slip_does_not_excuse_its_kind():
    assert scoring(learnt(painted("speck")[:16] + painted("large speck")[:1]), painted("large speck")[1:]) >= 30


def test_a_confirmed_mark_wins_over_the_dismissed_ones_round_it():
    specks = painted("speck")
    assert scoring(learnt(specks[:16]), specks[16:20]) == 0
    assert scoring(learnt(specks[:16], specks[16:20]), specks[16:20]) == 4


@pytest.mark.parametrize("growing", [False, True])
@pytest.mark.parametrize("change", [{"name": "hole"}, {"name": "seam"}, {"picture": None}])
def test_holes_seams_and_what_has_no_picture_always_score(change, growing):
    specks = painted("speck")
    assert scoring(learnt(specks), [replace(speck, growing=growing, **change) for speck in specks]) == 32


@given(
    st.tuples(*[st.integers(-90, 90)] * 2, *[st.integers(1, 500)] * 4), st.sampled_from([(0, 1), (255, 256), (0, 256)])
)
def test_any_picture_and_box_give_finite_traits_or_none(numbers, greys):
    pixels = np.random.default_rng(0).integers(*greys, numbers[4:], dtype=np.uint8)
    traits = traits_of(Picture(0, 0, pixels), Box(*numbers[:4]), SCALE)
    assert traits is None or np.isfinite(traits).all()


def test_a_growing_defect_raises_no_alarm_until_it_outgrows_the_dismissed_marks():
    speck = painted("speck")[0]
    joiner = Joiner(replace(style(), quiet_marks=learnt(painted("speck"))))
    alarms, seen = Alarms([AlarmRule(name="Any", action="stop")]), []
    for line, box in enumerate([Box(100, 248, 8, 8), Box(100, 256, 8, 256)]):
        fragment = Fragment(box, box.x, box.line, 2.0, ("contrast",), picture=replace(speck.picture, x=50, line=200))
        progress = joiner.add(Band(256 * line, 256, 4000, (0, 4000)), Findings((fragment,)))
        alarms.see(progress, SCALE, 0, Placing())
        seen += [(defect.number, defect.growing, defect.harmless, len(alarms.active)) for defect in progress.defects]
    assert seen == [(1, True, True, 0), (1, True, False, 1)]


def test_a_small_defect_of_another_kind_scores_once_it_is_whole():
    quiet, black = learnt(painted("speck")), painted("black speck")[0]
    assert [scoring(quiet, [replace(black, growing=growing)]) for growing in (True, False)] == [0, 1]


def test_it_is_stored_and_outlasts_teaching_again_at_the_same_scale(tmp_path):
    styles = Styles(tmp_path)
    styles.save(replace(style(), quiet_marks=learnt(painted("speck")[:16], painted("lint")[:3])))
    styles.save_taught(style())
    quiet = styles.load("twill", 2).quiet_marks
    assert (len(quiet.dismissed), len(quiet.confirmed), scoring(quiet, painted("speck")[:16])) == (16, 3, 0)
    assert styles.save_taught(replace(style(), scale=Scale(0.2, 0.2))).quiet_marks is None


def test_arrays_that_do_not_match_are_a_damaged_file():
    quiet = learnt(painted("speck"))
    object.__setattr__(quiet, "spreads", quiet.spreads[1:])
    with pytest.raises(InputError, match="damaged"):
        style_from_bytes(style_to_bytes(replace(style(), quiet_marks=quiet)))


@pytest.mark.system
@pytest.mark.parametrize("fabric", ["plain", "twill"])
def test_each_simulated_kind_goes_quiet_alone(fabric):
    def roll(**spec):
        return SimulatedRoll(RollSpec(fabric=fabric, length_m=2, cameras=1, camera_px=2048, nuisance=0, **spec))

    taught, kinds = teach(fabric, [roll(seed=1)]), ("slub", "stain", "pilling", "netting")
    found = {k: pictured_defects(roll(seed=7, defects=32, classes=(k,)), taught) for k in kinds}
    for kind in kinds:
        deals = [random.Random(seed).sample(found[kind], len(found[kind])) for seed in range(12)]
        assert np.mean([scoring(learnt(deal[:16]), deal[16:32]) for deal in deals]) <= 3
        quiet = learnt(found[kind][:16])
        others = [found[other] for other in kinds if other != kind]
        assert all(scoring(quiet, own) >= len(own) - 1 for own in others)
        quiet = learnt(found[kind][:16], [defect for own in others for defect in own[:8]])
        assert all(scoring(quiet, own) == len(own) for own in others)

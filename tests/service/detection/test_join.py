from dataclasses import replace

from tests.small_line import style
from weftscan.service.detection.fragments import FLOOD_FRAGMENTS, bounded
from weftscan.service.detection.join import Joiner
from weftscan.service.model import Band, Box, Findings, Fragment


def fragment(x, line, width=16, lines=16, score=2.0, direction=""):
    return Fragment(Box(x, line, width, lines), x, line, score, ("contrast",), direction)


def joined(*tiles, **settings):
    """What each band passes on, and the defects that stand at the end."""
    joiner = Joiner(replace(style(), **settings))
    steps = [joiner.add(Band(256 * n, 256, 4000, (0, 4000)), Findings(tuple(own))) for n, own in enumerate(tiles)]
    steps.append(joiner.finish())
    defects = {}
    for step in steps:
        step.update(defects, lambda defect: defect)
    return steps, list(defects.values())


def test_a_defect_across_a_tile_border_is_one_entry_that_keeps_its_number_while_it_grows():
    steps, (defect,) = joined([fragment(100, 240)], [fragment(104, 256, score=3)], [])
    assert (defect.box, defect.score, defect.growing) == (Box(100, 240, 20, 32), 3, False)
    assert [(d.number, d.growing) for d in steps[0].defects] == [(1, True)]


def test_two_defects_that_turn_out_to_be_one_keep_the_older_number():
    steps, (defect,) = joined([fragment(100, 240), fragment(400, 240)], [fragment(100, 256, width=316)])
    assert defect.number == 1 and steps[1].absorbed == (2,)


def test_a_dashed_line_is_one_entry_of_its_full_length_but_the_yarn_beside_it_is_another():
    dashes = [[fragment(100, 256 * n, 8, 80, direction="warp")] for n in range(5)]
    dashes[2].append(fragment(200, 512, 8, 80, direction="warp"))
    assert sorted(defect.box.lines for defect in joined(*dashes)[1]) == [80, 4 * 256 + 80]


def test_the_threshold_applies_after_joining():
    faint = [[fragment(100, 256 * n, 8, 256, 0.8, "warp")] for n in range(6)]
    assert [defect.box.lines for defect in joined(*faint, [fragment(100, 6 * 256)])[1]] == [6 * 256 + 16]
    steps, defects = joined(faint[0])
    assert not defects and [near.score for near in steps[-1].near] == [0.8]


def test_sensitivity_and_least_size_decide_what_is_listed():
    tile = [fragment(100, 100, score=0.6), fragment(900, 100, 80, 80)]
    assert [len(joined(tile, **s)[1]) for s in ({}, {"sensitivity": 2}, {"sensitivity": 2, "least_mm": 5})] == [1, 2, 1]


def test_a_flood_is_one_region():
    (region,) = bounded([fragment(100 * n, n) for n in range(FLOOD_FRAGMENTS + 1)])
    assert region.box == Box(0, 0, 100 * FLOOD_FRAGMENTS + 16, FLOOD_FRAGMENTS + 16)

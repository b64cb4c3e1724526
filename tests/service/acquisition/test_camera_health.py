import pytest

from tests.small_line import covers, inspected, machine, roll, style
from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.detection.pipeline import tiles_of


def watch(source, look):
    """The line at which each warning and each cause of a gap first appears."""
    tiler, first = Tiler(source.calibration, look), {}
    for event in source.strips():
        for tile in tiler.push(event):
            for news in (*tiler.camera_health.warnings(), *((gap.cause, gap.box.x) for gap in tile.band.gaps)):
                first.setdefault(news, tile.band.first_line)
    return first


@pytest.mark.parametrize(
    ("fault", "warning", "cause"),
    [
        ({"kind": "blur", "sigma_px": 1.3}, "camera 1 is less sharp than was taught: check its focus", "blurred"),
        ({"kind": "light", "share": 0.3}, "camera 1 gets less light than was taught", "too little light"),
    ],
)
def test_a_fading_camera_is_a_warning_first_and_then_a_gap_on_its_share(fault, warning, cause):
    first = watch(machine(roll(3), fault | {"at_m": 0.2, "length_m": 2, "camera": 1}), style().look)
    assert list(first)[:2] == [warning, (cause, 480)]
    assert first[cause, 480] - first[warning] > 1000


@pytest.mark.parametrize("fault", [{"kind": "failed frames", "length_m": 0.5}, {"kind": "light", "share": 0}])
def test_the_side_of_a_blind_camera_is_no_defect(fault):
    defects, gaps = inspected(machine(roll(1, nuisance=0), fault | {"at_m": 0, "camera": 1}), style())
    assert {gap.box.x for gap in gaps} == {480}
    assert not defects


def test_a_new_lot_with_defects_is_no_cause_for_alarm():
    assert not watch(roll(2, brightness=0.8, stretch=1.02, defects=8, seam_m=[1]), style().look)


@pytest.mark.system
@pytest.mark.parametrize("camera", [0, 1, None])
def test_every_hole_under_a_blurring_camera_is_found_or_in_a_gap(camera):
    holes = [f"hole@{0.1 + number},{100 if camera else 45},2" for number in range(25)]
    source = roll(25, plant=holes)
    blur = {"kind": "blur", "at_m": 0, "length_m": 25, "sigma_px": 1, "camera": camera}
    defects, gaps = inspected(machine(source, blur), style())
    found = [any(covers(defect, planted) for defect in defects) for planted in source.truth]
    unseen = [
        any(gap.box.x <= x < gap.box.end_x and gap.box.line <= line < gap.box.end_line for gap in gaps)
        for x, line, _, _ in (planted["box_px"] for planted in source.truth)
    ]
    assert found[0]
    assert unseen[-1]
    assert all(a or b for a, b in zip(found, unseen, strict=True))


@pytest.mark.system
@pytest.mark.parametrize("fabric", ["twill", "box"])
def test_dirt_is_told_from_a_running_defect(fabric):
    source = roll(15, 4096, fabric=fabric, running_end=300)
    dirt = {"kind": "dirt", "at_m": 0, "column": 1500, "camera": 2}
    first = watch(machine(source, dirt), style(fabric).look)
    assert list(first) == ["camera 2 has a streak that does not move with the cloth: clean the optics"]


@pytest.mark.parametrize(
    ("fault", "background", "cause"),
    [
        ({"kind": "blur", "sigma_px": 6}, "white", "blurred"),
        ({"kind": "blur", "sigma_px": 3, "length_m": 0.5}, "grey", "blurred"),
        ({"kind": "light", "share": 4}, "grey", "saturated"),
    ],
)
def test_cloth_that_all_cameras_lose_sight_of_is_a_gap_and_has_not_ended(fault, background, cause):
    source = roll(1.5, background=background)
    tiles = list(tiles_of(machine(source, fault | {"at_m": 0.5}), style().look))
    assert all(tile.band.edges or tile.band.gaps for tile in tiles)
    assert cause in {gap.cause for gap in tiles[-1].band.gaps}

"""Openings, things that only look like them, the cloth's outline and blind stretches."""

from typing import get_args

import cv2
import numpy as np
import pytest

from tests.small_line import assemble
from weftscan.errors import InputError
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import KINDS, Fabric, RollSpec

VIEW_PX = 1024  # the cloth lies from 7.2 to 136.2 mm
WHITE = 230


def px(mm):
    return round(mm / 0.14)


def roll(query, fabric="twill"):
    return SimulatedRoll(RollSpec.parse(f"sim:{fabric}?length_m=0.3&nuisance=0&cameras=1&camera_px={VIEW_PX}&{query}"))


def light(source):
    return source.web.render(0, 0, VIEW_PX, source.lines)


def bare(source):
    return np.abs(light(source) - WHITE) < 0.01


def shaded(source):
    (camera,), (pixels,) = source.calibration.cameras, assemble(source.strips())
    return (pixels - camera.dark) * camera.gain


@pytest.mark.parametrize(("query", "grey"), [("", WHITE), ("background=100", 100), ("background=dark", 16)])
def test_the_background_has_its_grey_after_shading(query, grey):
    assert np.median(shaded(roll(query))[:, :16]) == pytest.approx(grey, abs=2)


def test_only_the_saturated_background_saturates():
    white, saturated = (
        assemble(roll(f"background={name}&head=0.2").strips())[0][:500, 400:600] for name in ("white", "saturated")
    )
    assert (white == 255).mean() < 0.01 < 0.5 < (saturated == 255).mean()


@pytest.mark.parametrize("fabric", get_args(Fabric))
def test_every_fabric_has_edges_well_below_the_white(fabric):
    cloth = cv2.blur(shaded(roll("", fabric)), (3, 3)) < WHITE - 20
    widths = VIEW_PX - cloth.argmax(axis=1) - cloth[:, ::-1].argmax(axis=1)
    assert np.abs(widths - 0.9 * VIEW_PX).max() < 12


@pytest.mark.parametrize(
    ("plant", "size_mm", "least_share"),
    [
        ("tear@0.15,70,100,width=8", (100, 8), 0.5),
        ("slit@0.15,70,200,width=4", (4, 200), 0.7),
        ("hole@0.15,70,90", (90, 90), 0.65),
        ("hole@0.15,11,6", (6, 6), 0.6),  # in the selvedge
    ],
)
def test_an_opening_shows_the_background_at_its_size(plant, size_mm, least_share):
    source = roll(f"plant={plant}")
    opened = bare(source) & ~bare(roll(""))
    box = cv2.boundingRect(opened.astype(np.uint8))
    (truth,) = source.truth
    assert truth["class"] == plant.partition("@")[0]
    assert box == pytest.approx(truth["box_px"], abs=8)
    assert box[2:] == pytest.approx([px(side) for side in size_mm], abs=7)
    assert opened.sum() > least_share * px(size_mm[0]) * px(size_mm[1])


def test_parted_cloth_leaves_whole_lines_bare():
    assert px(36) < bare(roll("plant=parted@0.15,70,44")).all(axis=1).sum() < px(44)


@pytest.mark.parametrize("other", ["broken-end@0.15,70,100", "thick-bar@0.15,70,8", "sticker@0.15,70,20"])
def test_a_hole_lies_on_top_of_other_defects(other):
    opened = bare(roll(f"plant=hole@0.15,70,10&plant={other}"))
    assert opened[px(147.5) : px(152.5), px(67.5) : px(72.5)].all()


def test_lint_is_a_thin_bright_fibre():
    change = light(roll("plant=lint@0.15,70,10")) - light(roll(""))
    fibre = (change > 35).astype(np.uint8)
    assert cv2.boundingRect(fibre)[2:] == pytest.approx((px(10), px(10)), abs=3)
    assert cv2.erode(fibre, np.ones((4, 4))).sum() < 0.02 * fibre.sum()


@pytest.mark.parametrize(("background", "grey"), [("white", 190), ("dark", 190), ("200", 40)])
def test_a_sticker_is_flat_and_unlike_the_background(background, grey):
    label = light(roll(f"plant=sticker@0.15,70,20&background={background}"))[px(142) : px(158), px(62) : px(78)]
    assert label == pytest.approx(grey, abs=0.01)


@pytest.mark.parametrize("angle", [0, 30, 90, 135])
def test_a_crease_is_light_beside_dark_at_its_angle(angle):
    gain = light(roll(f"plant=crease@0.15,70,80,angle={angle}")) / light(roll(""))
    assert (gain.min(), gain.max()) == pytest.approx((0.58, 1.42), abs=0.04)
    rows, columns = np.nonzero(gain > 1.2)
    direction = np.linalg.eigh(np.cov(columns, rows))[1][:, 1]
    assert abs(direction @ (np.cos(np.radians(angle)), np.sin(np.radians(angle)))) > 0.999


@pytest.mark.parametrize(
    ("edge", "missing_mm"), [("right@0.1,40", (0, 40, 40)), ("left@0.1,40,0.1", (0, 20, 40)), ("left@0,9", (9, 9, 9))]
)
def test_an_edge_tears_away(edge, missing_mm):
    source = roll(f"torn_edge={edge}")
    lost = bare(source) & ~bare(roll(""))
    assert [0.14 * lost[px(mm)].sum() for mm in (0, 150, 250)] == pytest.approx(missing_mm, abs=1)
    (truth,) = source.truth
    assert truth["class"] == "torn edge"
    assert cv2.boundingRect(lost.astype(np.uint8)) == pytest.approx(truth["box_px"], abs=20)


def test_the_head_and_tail_slant_with_bare_background_beyond():
    cloth = ~bare(roll("head=0.06,40&tail=0.25,-20"))
    quarters = [np.flatnonzero(cloth[:, px(mm)])[[0, -1]] * 0.14 for mm in (39.4, 103.9)]
    assert np.ravel(quarters) == pytest.approx([50, 255, 70, 245], abs=1.5)


def test_random_defects_keep_to_the_cloth_that_is_left():
    outline = "length_m=2&head=0.5,60&tail=1.6&torn_edge=right@1,50"
    missing = bare(roll(outline))
    drawn = [p for p in roll(f"{outline}&defects=8&classes=stain,hole").truth if p["class"] != "torn edge"]
    assert len(drawn) == 8
    for x, line, width, lines in (planted["box_px"] for planted in drawn):
        assert missing[line : line + lines, x : x + width].mean() < 0.001


@pytest.mark.parametrize(
    ("kind", "option", "mean"), [("dark", "", 9), ("dark", ",grey=60", 69), ("smear", "", 118), ("blank", "", WHITE)]
)
def test_a_blind_stretch_hides_the_weave_within_its_ranges_only(kind, option, mean):
    blinded, clear = shaded(roll(f"blind={kind}@0.1..0.2,40..90{option}")), shaded(roll(""))
    inside = blinded[px(101) : px(199), px(42) : px(88)]
    assert inside.mean() == pytest.approx(mean, rel=0.05, abs=1)
    assert inside.std() < 4
    box = cv2.boundingRect((np.abs(blinded - clear) > 3).astype(np.uint8))
    assert box == pytest.approx((px(40) - 8, px(100), px(50) + 16, px(100)), abs=4)


def test_glare_saturates_to_the_end_of_an_open_range():
    (pixels,) = assemble(roll("blind=glare@..,..30").strips())
    assert (pixels[:, : px(28)] == 255).all()
    assert pixels[:, px(32) : px(120)].mean() < 130


def test_windows_agree_where_they_overlap():
    plants = "sticker@0.295,70,10", "lint@0.29,70,30", "tear@0.28,30,60", "crease@0.28,90,90", "slit@0.3,100,50"
    query = "length_m=0.5&background=textured&head=0.25,50&torn_edge=right@0.27,20,0.03&plant="
    web = roll(query + "&plant=".join(plants)).web
    whole = web.render(0, 1600, VIEW_PX, 700)
    for x, line in np.ndindex(4, 3):
        part = web.render(253 * x, 1600 + 229 * line, 260, 240)
        differing = np.abs(part - whole[229 * line :, 253 * x :][:240, :260]) > 0.05
        assert differing.sum() < 30  # rounding tips a few pixels into the next entry of the weave's table


def test_the_rarer_classes_come_only_when_named():
    assert RollSpec().classes == KINDS and len(KINDS) == 12
    names = ["tear", "slit", "parted", "lint", "sticker", "crease"]
    truth = roll(f"length_m=3&defects=6&classes={','.join(names)}").truth
    assert sorted(planted["class"] for planted in truth) == sorted(names)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("background=pink", "background: should be white, saturated"),
        ("background=300", "a grey from 0 to 255"),
        ("plant=hole", "write it as CLASS@POSITION_M"),
        ("plant=hole@0.1,70,5,colour=3", "colour: unknown key"),
        ("plant=parted@0.1,70,angle=5", "takes no angle"),
        ("plant=hole@0.1,70&head=0.2", "would not lie on the cloth"),
        ("torn_edge=top@0.1,5", "'left' or 'right'"),
        ("torn_edge=left@0.1,500", "only 129 mm wide"),
        ("head=0.2&tail=0.1", "must come after the head"),
        ("tail=7", "beyond the roll's 0.3 m"),
        ("blind=dark@0.1", "write a range as"),
        ("blind=dark@0.2..0.1", "must end after it starts"),
        ("blind=dark@..,900..", "starts beyond"),
        ("blind=dark@..,sigma=2", "dark takes no sigma"),
    ],
)
def test_a_setting_that_cannot_be_met_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        roll(query)

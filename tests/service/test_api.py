import json

import cv2
import numpy as np
import pytest

import weftscan as api

CLOTH = "sim:twill?cameras=1&camera_px=1024&nuisance=0"
HOLED = f"{CLOTH}&length_m=0.3&seed=2&plant=hole@0.15,70,6"


@pytest.fixture(scope="module")
def style():
    return api.teach(f"{CLOTH}&length_m=1&seed=1")


@pytest.fixture(scope="module")
def pixels():
    """Good cloth, and cloth with a stain."""
    from weftscan.service.sources import open_source

    good, stained = (
        np.vstack([strip.pixels[:, 200:800] for strip in open_source(f"{CLOTH}&length_m=0.2&seed={seed}").strips()])
        for seed in (3, 4)
    )
    stained[700:750, 300:350] //= 2
    return good, stained


def test_python_and_the_command_give_the_same_roll(style, weftscan, tmp_path):
    assert api.save_style(style, "denim", tmp_path).version == 1
    roll = api.inspect(HOLED, api.load_style("denim", tmp_path))
    printed = json.loads(weftscan("inspect", HOLED, "--style", "denim", "--data", tmp_path, "--json").stdout)
    assert json.loads(roll.to_json()) | {"stats": None} == printed | {"stats": None}
    assert [defect.class_ for defect in roll.defects] == ["hole"]
    assert roll.defects[0].position_m == pytest.approx(0.147, abs=0.002)
    assert roll.grade.verdict == "incomplete"
    assert len(roll.save_overlay(tmp_path / "marked")) == 2


@pytest.mark.parametrize(
    "form",
    [
        lambda grey: grey,
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.asfortranarray(grey / 255),
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey.astype(np.int64)[..., None],
    ],
)
def test_an_array_of_any_usual_form_is_inspected_as_its_file_is(pixels, form, tmp_path):
    good, stained = pixels
    style = api.teach(good, mm_per_px=0.2)
    cv2.imwrite(str(tmp_path / "stained.png"), stained)
    roll, from_file = api.inspect(form(stained), style), api.inspect(tmp_path / "stained.png", style)
    assert [defect.box_px for defect in roll.defects] == [defect.box_px for defect in from_file.defects]
    assert [defect.position_m for defect in roll.defects] == [pytest.approx(0.14, abs=0.004)]
    drawn = roll.overlay()
    rows, columns = np.nonzero(drawn[..., 0] != drawn[..., 1])
    assert drawn.shape == (*stained.shape, 3) and rows.min() < 700 < 750 < rows.max() and columns.min() < 300


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda style: api.inspect(np.zeros(500), style), "rows, columns"),
        (lambda style: api.inspect(np.zeros((50, 500)), style), "too small"),
        (lambda style: api.inspect(np.full((500, 500), np.nan), style), "from 0 to 255"),
        (lambda style: api.inspect("nowhere.png", style), "no such file"),
        (lambda style: api.inspect(HOLED, style, only="magic"), "no detector named"),
        (lambda style: api.teach([]), "at least one"),
        (lambda style: api.save_style(style), "needs a name"),
    ],
)
def test_bad_input_is_named(style, call, cause):
    with pytest.raises(api.InputError, match=cause):
        call(style)


def test_the_command_tells_its_version(weftscan):
    assert weftscan("--version").stdout == f"weftscan {api.__version__}\n"

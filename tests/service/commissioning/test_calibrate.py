import cv2
import numpy as np
import pytest

from tests.small_line import assemble, machine, roll
from weftscan.drivers.source import Calibration, CameraCalibration, Scale
from weftscan.errors import InputError
from weftscan.service.commissioning.calibrate import (
    check_up,
    with_background,
    with_bright,
    with_dark,
    with_length,
    with_target,
)
from weftscan.service.commissioning.pictures import capture
from weftscan.service.commissioning.target import squares
from weftscan.simulators.optics import Optics
from weftscan.simulators.scenes import Even, Sheets

UNKNOWN = Calibration(Scale(0.14, 0.14), tuple(CameraCalibration(2048, 2048 * number) for number in range(3)))


def pictures(rig, scene, lines):
    return [rig.expose(scene, camera, 0, lines) for camera in range(3)]


@pytest.mark.parametrize(
    ("scale", "overlaps", "offsets", "printed"),
    [(Scale(0.1372, 0.1431), (41, 118), (17, 0, 93), 1), (Scale(0.141, 0.2115), (64, -9), (0, 140, 6), 0.97)],
)
def test_the_target_gives_overlaps_offsets_and_scale(scale, overlaps, offsets, printed):
    rig = Optics(scale, 3, 2048, overlaps, offsets)
    found = with_target(UNKNOWN, pictures(rig, Sheets(squares, rig.exact, printed), 1800), printed)
    print(found.scale, [(camera.x_px, camera.offset_lines) for camera in found.cameras])
    assert vars(found.scale) == pytest.approx(vars(scale), rel=0.002)
    for got, true in zip(found.cameras, rig.exact.cameras, strict=True):
        assert (got.x_px, got.offset_lines) == pytest.approx((true.x_px, true.offset_lines), abs=1)


def test_swapped_and_mirrored_cameras_are_refused():
    rig = Optics(UNKNOWN.scale, 3, 2048)
    seen = pictures(rig, Sheets(squares, rig.exact), 1800)
    with pytest.raises(InputError, match="in order"):
        with_target(UNKNOWN, seen[::-1])
    with pytest.raises(InputError, match=r"camera 0 .*mirrored"):
        with_target(UNKNOWN, [cv2.flip(seen[0], 1), *seen[1:]])


def test_dark_and_bright_fields_make_all_cameras_flat_and_alike():
    rig = Optics(UNKNOWN.scale, 3, 2048)
    found = with_bright(with_dark(UNKNOWN, pictures(rig, Even(0), 512)), pictures(rig, Even(190), 512))
    grey = pictures(rig, Even(90), 512)
    shaded = np.concatenate([(p.mean(axis=0) - c.dark) * c.gain for p, c in zip(grey, found.cameras, strict=True)])
    assert np.ptp(shaded) < 0.015 * shaded.mean()


@pytest.mark.parametrize(
    ("step", "scene", "message"),
    [
        (with_dark, Even(100), "cap its lens"),
        (with_bright, Even(400), "saturated"),
        (with_bright, Even(10), "uncap"),
        (with_bright, roll(1, 2048).web, "never cloth"),
    ],
)
def test_a_field_of_the_wrong_thing_is_refused(step, scene, message):
    rig = Optics(UNKNOWN.scale, 3, 2048)
    with pytest.raises(InputError, match=message):
        step(rig.calibration, pictures(rig, scene, 128))


def test_the_background_is_not_taken_before_the_flat_field():
    with pytest.raises(InputError, match="flat field comes first"):
        with_background(UNKNOWN, pictures(Optics(UNKNOWN.scale, 3, 2048), Even(200), 128))


def test_a_measured_length_corrects_the_line_pitch_alone():
    assert vars(with_length(UNKNOWN, 50.5, 50).scale) == pytest.approx({"mm_per_px": 0.14, "mm_per_line": 0.1414})
    with pytest.raises(InputError, match="over 10% out"):
        with_length(UNKNOWN, 5050, 50)


def test_a_capture_starts_again_after_a_loss():
    source = roll(0.4)
    got = capture(machine(source, {"kind": "failed frames", "at_m": 0.04, "length_m": 0.03, "camera": 1}), 600)
    assert np.array_equal(got, np.array(assemble(source.strips()))[:, 512:1112])


def test_the_check_up_names_a_dark_and_a_soft_camera():
    good, soft, dark = capture(roll(), 256)
    checkups = check_up([good, cv2.GaussianBlur(soft, (0, 0), 1.5), dark // 8])
    assert [checkup.advice for checkup in checkups] == [(), ("less sharp than the others",), ("too dark",)]

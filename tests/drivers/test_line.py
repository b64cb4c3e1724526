import pytest
from pydantic import ValidationError

from weftscan.drivers.line import LineSettings, check_capacity
from weftscan.errors import InputError


def line(port="", **settings):
    cameras = [{"serial": str(number), "port": port} for number in range(3)]
    return LineSettings(**{"device_class": "BaslerGigE", "calibration": "c.json", "cameras": cameras} | settings)


@pytest.mark.parametrize("settings", [line(), line("eth1", link_mbit=10_000), line(exposure_us=97)])
def test_a_line_that_can_carry_its_cloth_passes(settings):
    check_capacity(settings, settings.planned())


@pytest.mark.parametrize(
    ("settings", "arithmetic"),
    [
        (line(exposure_us=100), "9,515 lines/s, or 105.1 us a line.* leaves 97.6 us"),
        (line("eth1"), "port eth1 .* 12288 px with headers is 944 Mbit/s"),
        (line(cloth_width_mm=1800), "12160 px x 0.1401 mm is a view of 1704 mm"),
    ],
)
def test_one_that_cannot_is_refused_with_the_arithmetic(settings, arithmetic):
    with pytest.raises(InputError, match=arithmetic):
        check_capacity(settings, settings.planned())


def test_cameras_that_do_not_meet_are_refused():
    with pytest.raises(InputError, match=r"cameras 0 and 1 leave 1\.4 mm unseen"):
        check_capacity(line(), line().planned(overlap_px=-10))


@pytest.mark.parametrize("wrong", [{"device_class": None}, {"cameras": [{"serial": "1"}] * 2}, {"exposure": 5}])
def test_incomplete_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        line(**wrong)

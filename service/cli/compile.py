"""`weftscan compile`."""

from weftscan.drivers.source import Calibration, CameraCalibration
from weftscan.service.acquisition.tiler import CORE_LINES, Tiler
from weftscan.service.teaching.warm_up import SCALE, warm_up_detectors


def command() -> None:
    Tiler(Calibration(SCALE, (CameraCalibration(CORE_LINES),)), None).warm_up()
    warm_up_detectors()

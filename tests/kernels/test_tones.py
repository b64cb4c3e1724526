import cv2
import numpy as np

from weftscan.kernels.tones import PIECE, lay


def test_pieces_are_interpolated_from_their_corners_up_to_the_last_pixel():
    random = np.random.default_rng(0)
    tones = random.integers(256, size=(60, 75), dtype=np.uint8)
    corners = random.integers(16 * 40, size=(3, 7, 2)) / 16
    corners[-1, -1] = 75 - PIECE - 1, 60 - PIECE - 1
    places = corners.repeat(PIECE, 0).repeat(PIECE, 1) + np.dstack(np.mgrid[:48, :112][::-1]) % PIECE
    plain = cv2.remap(tones.astype(np.float32), places.astype(np.float32), None, cv2.INTER_LINEAR)
    assert np.abs(lay(tones, corners) - plain).max() <= 0.5

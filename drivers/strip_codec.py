"""A compressed strip: a grey JPEG file, followed by its CRC-32, which image viewers ignore."""

import io
import math
import zlib

import numpy as np
from numpy.typing import NDArray
lazy import cv2
lazy from PIL import Image

RATIO = 5.2  # a little over 5, which leaves room for the index and for the last block of each file
LEAST_QUALITY, USUAL_QUALITY, MOST_QUALITY = 30, 70, 95
STEPS_TO_DOUBLE = 30  # of quality, by which a file's size doubles near the usual
REPAID_IN = 8  # strips, over which a size that was over or under is made up for
FIRST_TRIES = 4
WIDEST_PX = 65_500  # JPEG's limit
CRC_BYTES = 4


class StripEncoder:
    """For one camera. It keeps the quality as high as the ratio allows, so plain cloth loses less than busy cloth."""

    def __init__(self) -> None:
        self._quality = float(USUAL_QUALITY)
        self._spare = 0.0  # bytes that earlier strips left unused
        self._tries = FIRST_TRIES

    def encode(self, pixels: NDArray[np.uint8]) -> bytes:
        share = pixels.size / RATIO
        for _ in range(self._tries):
            jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, round(self._quality)])[1].tobytes()
            wanted = max(share + self._spare / REPAID_IN, share / 2)
            quality = self._quality + STEPS_TO_DOUBLE * math.log2(wanted / len(jpeg)) / (1 if self._tries > 1 else 2)
            self._quality = min(max(quality, LEAST_QUALITY), MOST_QUALITY)
        # Little is saved up, or the cloth after a bare stretch would look better than the rest of its roll.
        self._spare, self._tries = min(max(self._spare + share - len(jpeg), -REPAID_IN * share), share / 2), 1
        return jpeg + zlib.crc32(jpeg).to_bytes(CRC_BYTES)


def decode_strip(content: bytes, shape: tuple[int, int]) -> NDArray[np.uint8] | None:
    """None if it is torn, which a JPEG decoder would paint over. Raises ValueError if it is another picture."""
    jpeg = content[:-CRC_BYTES]
    if not jpeg or zlib.crc32(jpeg).to_bytes(CRC_BYTES) != content[-CRC_BYTES:]:
        return None
    with Image.open(io.BytesIO(jpeg), formats=("JPEG",)) as header:
        fits = (header.mode, header.size[::-1]) == ("L", shape)
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_UNCHANGED) if fits else None
    if pixels is None:
        raise ValueError("not the strip that was recorded")
    return np.asarray(pixels, np.uint8)

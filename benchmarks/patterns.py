"""Writes simulated sets in the form of the papers' patterned cloth, and scores them with `weftscan evaluate`.

Each fabric has 256 x 256 px images under uneven light, slightly distorted and JPEG-compressed: a few good ones to
teach from, and defective ones with pixel masks.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from weftscan.simulators.defects import DEFECTS, Patch
from weftscan.simulators.spec import RollSpec
from weftscan.simulators.web import Web

SIDE = 256
MARGIN = 16  # of cloth round an image, for the distortion to draw on
FABRICS = ("box", "star", "dot")
# The least and the greatest width and length, in px. None is from border to border.
SIZES = {
    "broken end": ((6, 11), (120, 256)),
    "hole": ((12, 36), (12, 36)),
    "netting": ((30, 80), (30, 80)),
    "thick bar": (None, (22, 48)),
    "thin bar": (None, (7, 14)),
}


def painted(light, kind, boldness, rng):
    """The cloth with one defect, and its mask."""
    width, lines = (4 * SIDE if size is None else rng.uniform(*size) for size in SIZES[kind])
    x, line = rng.uniform(MARGIN + 16, MARGIN + SIDE - 16, 2)
    ys, xs = np.indices(light.shape, np.float32)
    grey = np.full_like(light, light.mean())
    a, b = (xs - x) / (width / 2), (ys - line) / (lines / 2)
    behind = grey * rng.choice([0.3, 1.8])
    patch = Patch(light, behind, a, b, (width / 2, lines / 2), grey, float(behind[0, 0]), int(rng.integers(1000)))
    change = (DEFECTS[kind].paint(patch) - light) * (1 if kind == "hole" else boldness)
    return light + change, (patch.blob() if kind in ("hole", "netting") else patch.oblong()) > 0.5


def photographed(light, mask, rng):
    """Turned by a degree or so, rippled by a pixel, lit unevenly and compressed."""
    ys, xs = np.indices((SIDE, SIDE), np.float32) - SIDE / 2
    turn, zoom = np.radians(rng.normal(0, 0.8)), rng.normal(1, 0.008)
    ripples = (cv2.resize(rng.normal(0, 0.8, (5, 5)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) for _ in "xy")
    places = [
        (zoom * turned + ripple + SIDE / 2 + MARGIN).astype(np.float32)
        for turned, ripple in zip((xs - turn * ys, ys + turn * xs), ripples, strict=True)
    ]
    slope_x, slope_y = rng.normal(0, 0.04, 2)
    lamp = rng.normal(1, 0.04) * (1 + (slope_x * xs + slope_y * ys) / 128 - 0.05 * (xs**2 + ys**2) / 128**2)
    pixels = cv2.remap(light.astype(np.float32), *places, cv2.INTER_CUBIC) * lamp + rng.normal(0, 2, lamp.shape)
    jpeg = cv2.imencode(".jpg", pixels.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), cv2.remap(mask.astype(np.uint8) * 255, *places, cv2.INTER_NEAREST)


def write_set(folder, fabric, boldness=1.0, seed=0, taught=5, each=5):
    """`taught` good images in teach/, and `each` of every kind of defect in test/ and masks/."""
    rng = np.random.default_rng([seed, FABRICS.index(fabric)])
    web = Web(RollSpec(fabric=fabric, seed=seed, length_m=10), 12_160, 70_000)
    for part in ("teach", "test", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, kind in enumerate([None] * taught + [kind for kind in SIZES for _ in range(each)]):
        x, line = rng.integers(2000, 9000), rng.integers(60_000)
        light = web.render(int(x), int(line), SIDE + 2 * MARGIN, SIDE + 2 * MARGIN)
        light, mask = painted(light, kind, boldness, rng) if kind else (light, np.zeros(light.shape, bool))
        pixels, mask = photographed(light, mask, rng)
        name = f"{(kind or 'good').replace(' ', '-')}-{number}.png"
        cv2.imwrite(str(folder / ("test" if kind else "teach") / name), pixels)
        if kind:
            cv2.imwrite(str(folder / "masks" / name), mask)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="write the sets here")
    parser.add_argument("--boldness", type=float, default=1, help="multiplies the contrast of all defects but holes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        for fabric in FABRICS:
            write_set(folder / fabric, fabric, options.boldness, options.seed)
        subprocess.run([sys.executable, "-m", "weftscan", "evaluate", folder], check=True)


if __name__ == "__main__":
    main()

"""Measures the classifier: python -m benchmarks.classes [FOLDER].

Without a folder of crops it simulates the paper's six classes on glass cloth, as 110 crops of 220 x 80 px each.
"""

import argparse
import time
from pathlib import Path

from weftscan.service.environment import prepare_environment

CROP = (80, 220)
GLASS = {
    "edge": "cut edge",
    "broken warp": "broken end",
    "double weft": "double pick",
    "pilling": "pilling",
    "shading": "shading",
    "defect-free": None,
}
CROPS_A_ROLL = 5


def glass_crops(kind, count):
    """Crops round planted defects, a little off centre. Each short roll has its own seed, light and stretch."""
    import numpy as np

    from weftscan.simulators.roll import SimulatedRoll
    from weftscan.simulators.spec import RollSpec

    rng = np.random.default_rng(list(GLASS.values()).index(kind))
    for _ in range(count // CROPS_A_ROLL):
        look = {
            "seed": int(rng.integers(10**6)),
            "brightness": rng.uniform(0.8, 1.1),
            "stretch": rng.uniform(0.97, 1.03),
        }
        places = [0.06 + 0.12 * number for number in range(CROPS_A_ROLL)]
        size = ",70" if kind == "broken end" else ""
        plant = [f"{kind}@{place},{rng.uniform(55, 85)}{size}" for place in places] if kind else []
        roll = SimulatedRoll(RollSpec(fabric="glass", length_m=0.6, cameras=1, camera_px=1024, plant=plant, **look))
        camera = roll.calibration.cameras[0]
        web = np.concatenate([strip.pixels for strip in roll.strips()])
        web = ((web - camera.dark) * camera.gain).clip(0, 255).astype(np.uint8)
        boxes = [planted["box_px"] for planted in roll.truth] or [(512, place / 0.14e-3, 0, 0) for place in places]
        for x, line, width, lines in boxes:
            if kind == "shading":  # it is larger than a crop, and shows only against the cloth beside it
                x += rng.choice([-0.5, 0.5]) * width
            corner = np.array([line + lines / 2, x + width / 2]) + np.multiply(CROP, rng.uniform(-0.75, -0.25, 2))
            top, left = np.clip(corner, 0, np.subtract(web.shape, CROP)).astype(int)
            yield web[top : top + CROP[0], left : left + CROP[1]].copy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="one sub-folder of crops a class")
    parser.add_argument("--deals", type=int, default=1, help="how many random deals of the folds to try")
    options = parser.parse_args()
    prepare_environment()
    import numpy as np

    from weftscan.drivers.images import read_image
    from weftscan.service.classify.training import labelled_files, train

    if options.folder:
        files, _ = labelled_files(options.folder)
        pairs = [(name, read_image(path)) for name, paths in files.items() for path in paths]
    else:
        pairs = [(name, crop) for name, kind in GLASS.items() for crop in glass_crops(kind, 110)]
    names, crops = zip(*pairs, strict=True)
    for seed in range(options.deals):
        wall, cpu = time.perf_counter(), time.process_time()
        classifier, validation = train(crops, names, seed=seed)
        print(
            f"{len(crops)} {'given' if options.folder else 'simulated'} crops, deal {seed}:",
            f"{validation.accuracy:.1%} right,",
            f"published method {validation.paper_accuracy:.1%}, {validation.unknown:.1%} unknown;",
            f"trained and validated in {time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} of CPU)",
        )
    print(classifier.classes, validation.confusion, sep="\n")
    seconds = []
    for crop in [crop[: CROP[0], : CROP[1]] for crop in crops if np.greater_equal(crop.shape, CROP).all()]:
        began = time.process_time()
        classifier.classify(crop)
        seconds.append(time.process_time() - began)
    print(f"a 220 x 80 crop: median {1000 * np.median(seconds):.2f} ms of CPU over {len(seconds)} crops")


if __name__ == "__main__":
    main()

"""Measures what each part of detection adds, by leaving it out: python -m benchmarks.ablation SET...

Each SET is a folder of fabrics, as `weftscan evaluate` takes it. Every fabric is taught again without the part. So is a
simulated fabric, of which 10 m of good cloth and 36 planted defects are inspected.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

from weftscan.service.environment import prepare_environment

prepare_environment()

import numpy as np  # noqa: E402

from benchmarks.detection import NEW_LOT, entries, is_on, roll  # noqa: E402
from weftscan.service.detection import contrast, fragments, low_rank, registry, scores, texture  # noqa: E402
from weftscan.service.evaluation.evaluate import Options, judge_fabric  # noqa: E402
from weftscan.service.evaluation.marked import fabric_folders, open_fabric  # noqa: E402
from weftscan.service.teaching import fit_detectors, nature, teach, thresholds  # noqa: E402


def unchanged(values, *_):
    return values


def others_than(name):
    return patch.object(registry, "DETECTORS", [each for each in registry.DETECTORS if each.name != name])


PARTS = {
    "nothing": patch.dict({}),
    "rccr": others_than("rccr"),
    "low-rank": others_than("low-rank"),
    "decomposition": patch.object(low_rank.LowRank, "background", staticmethod(unchanged)),
    "working-scale": patch.object(texture, "_is_coarse", lambda _: False),
    "visible-contrast": patch.object(thresholds, "LEAST_CONTRAST", 1e-4),
    "masking": patch.object(thresholds, "MASKING", 0),
    "natural-marks": patch.object(nature, "LEAST_NATURAL", 10**9),
    "painted-wrinkles": patch.object(fit_detectors, "WRINKLE_DEPTH", 0),
    "doubt": patch.object(thresholds, "DOUBT", 0),
    "local-level": patch.multiple(scores, QUIETEST=1, LOUDEST=1),
    "rims": patch.object(fit_detectors, "_rims", lambda *_: (1.0, 1.0)),
    "flanks": patch.object(contrast, "lower_flanked", unchanged),
    "spot-length": patch.object(contrast, "lower_lasting", unchanged),
    "smears": patch.object(contrast, "smears", lambda image, _: np.zeros(image.shape, np.float32)),
    "jerks": patch.object(contrast, "JERK", 0),
    "ringing": patch.multiple(fragments, RINGING=0, TEXTURE_RINGING=0),
}


def on_images(fabrics):
    outcomes = [judged.outcome for fabric in fabrics for judged in judge_fabric(fabric, None, Options(papers=False))]
    found, false = sum(each.found for each in outcomes), sum(each.false > 0 for each in outcomes)
    return f"{found} found, {false} images with a false entry"


def on_simulated_cloth(fabric):
    style = teach.teach(fabric, [roll(fabric, 5, seed=20, defects=4, cameras=1)])
    marked = roll(fabric, 8, seed=21, defects=36, cameras=1)
    listed, _ = entries(marked, style)
    hits = [[each.box for each in listed if is_on(each, planted)] for planted in marked.truth]
    sizes = [
        max(boxes[0].width, boxes[0].lines) - max(planted["box_px"][2:])
        for boxes, planted in zip(hits, marked.truth, strict=True)
        if boxes
    ]
    false, _ = entries(roll(fabric, 10, seed=24, cameras=1, **NEW_LOT), style)
    return f"simulated: {len(sizes)} found, {len(false)} false, sizes off by {np.abs(sizes).mean():.0f} px"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="*")
    parser.add_argument("--without", action="append", choices=PARTS)
    parser.add_argument("--fabric", default="twill", help="the simulated one")
    options = parser.parse_args()
    fabrics = [open_fabric(folder) for each in options.sets for folder in fabric_folders(each)]
    for name in options.without or PARTS:
        with PARTS[name], patch.object(teach, "try_standard_flaws", lambda *_: {}):  # slow, and no entry depends on it
            print(f"Without {name}: {on_images(fabrics)}; {on_simulated_cloth(options.fabric)}", flush=True)


if __name__ == "__main__":
    main()

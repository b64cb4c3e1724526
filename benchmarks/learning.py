"""Measures learning from review: python -m benchmarks.learning [FOLDER].

Sixteen marks of one kind are dismissed, and none or eight of every other kind confirmed. It counts how many of the next
sixteen still score, and what share of the other kinds goes quiet. FOLDER holds real crops, one sub-folder a class.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from weftscan.service.environment import prepare_environment

FABRICS = ("plain", "twill", "glass", "box", "star", "dot")
SIMULATED = ("slub", "stain", "pilling", "netting")
EACH, DISMISSED, DEALS = 48, 16, 20


def pictured_defects(source, style):
    """Those on planted marks, but for holes."""
    from weftscan.service.detection.pipeline import inspect
    from weftscan.service.model import Box

    kept = {}
    for _, progress in inspect(source, style):
        progress.update(kept, lambda new: replace(new, picture=new.picture or kept.get(new.number, new).picture))
    boxes = [Box(*planted["box_px"]) for planted in source.truth]
    return [d for d in kept.values() if d.picture and d.name != "hole" and any(map(d.box.overlaps, boxes))]


def simulated(fabric):
    from tests.marks import MARKS, Marked
    from weftscan.service.teaching.teach import teach
    from weftscan.simulators.roll import SimulatedRoll
    from weftscan.simulators.spec import RollSpec

    def roll(**spec):
        return SimulatedRoll(RollSpec(fabric=fabric, length_m=2.5, cameras=1, camera_px=2048, **spec))

    style = teach(fabric, [roll(seed=11)])
    sources = {kind: roll(seed=20 + n, defects=EACH, classes=(kind,)) for n, kind in enumerate(SIMULATED)}
    sources |= {kind: Marked([kind] * EACH, 30 + n, fabric) for n, kind in enumerate(MARKS)}
    return {kind: [(d.picture, d.box) for d in pictured_defects(source, style)] for kind, source in sources.items()}


def real(folder):
    """A crop has no box, so all but its rim stands for one."""
    from weftscan.drivers.images import read_image
    from weftscan.service.model import Box, Picture

    def mark(pixels):
        return Picture(0, 0, pixels), Box(6, 6, pixels.shape[1] - 12, len(pixels) - 12)

    return {kind.name: [mark(read_image(path)) for path in sorted(kind.iterdir())] for kind in sorted(folder.iterdir())}


def measure(cloth, marks):
    import numpy as np

    from weftscan.drivers.source import Scale
    from weftscan.service.styles.mark_traits import traits_of
    from weftscan.service.styles.quiet_marks import QuietMarks

    start, scale = time.process_time(), Scale(0.14, 0.14)
    traits = {kind: np.array([traits_of(*mark, scale) for mark in own]) for kind, own in marks.items()}
    print(f"{cloth}: {1000 * (time.process_time() - start) / sum(map(len, marks.values())):.2f} ms a mark")
    for confirmed in (0, 8):
        chance, scoring, lost = np.random.default_rng(0), {}, {}
        for kind in [kind for kind, own in traits.items() if len(own) >= 2 * DISMISSED] * DEALS:
            others = {name: chance.permutation(own) for name, own in traits.items()}
            own = others.pop(kind)
            quiet = QuietMarks.fit(own[:DISMISSED], np.vstack([rows[:confirmed] for rows in others.values()]))
            scoring.setdefault(kind, []).append(sum(not quiet.quietens(row) for row in own[DISMISSED:][:DISMISSED]))
            for name, rows in others.items():
                lost.setdefault(f"{name} for {kind}", []).extend(map(quiet.quietens, rows[confirmed:][:DISMISSED]))
        deals, worst = np.concatenate(list(scoring.values())), sorted(lost, key=lambda pair: -np.mean(lost[pair]))[:3]
        print(
            f"  {confirmed} confirmed: {deals.mean():.1f} of {DISMISSED} score, over 3 in {np.mean(deals > 3):.1%} of",
            f"deals; {np.concatenate(list(lost.values())).mean():.2%} of other kinds go quiet",
            *(f"({pair} {np.mean(lost[pair]):.1%})" for pair in worst if any(lost[pair])),
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    prepare_environment()
    for cloth in [folder] if folder else FABRICS:
        measure(cloth, real(folder) if folder else simulated(cloth))


if __name__ == "__main__":
    main()

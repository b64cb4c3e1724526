"""Every channel, with the few numbers about it that hold for all cloth."""

from dataclasses import dataclass

DETECTORS = ("rccr", "low-rank", "contrast")


@dataclass(frozen=True)
class Channel:
    detector: str
    # A new lot differs from the teaching cloth more than that differs from itself, and the more so the more cloth a
    # channel averages over. So a threshold is at least this multiple of the median window's greatest response.
    # Bright channels get more, because lint is bright and a hole is far beyond either.
    least_multiple: float
    # And at least this share of the grey, for the channels that lamps, tension and creases move on any cloth.
    least_share: float = 0.0
    overhang: tuple[int, int] = (0, 0)  # cells, along and across, by which its response outgrows a defect
    evidence: float = 0.0  # independent samples in one cell; they add up along a faint line
    follows_yarn: bool = False  # it traces a faint line right up to the knot that starts it
    polarity: int = 0  # of a channel for blobs, whose filter rings with the opposite sign round each one
    wide: bool = False  # a defect would raise its local level, so it borrows the level of spots
    drift: bool = False  # it compares with earlier cloth and has no local level

    @property
    def blunt(self) -> bool:
        return max(self.overhang) > 1


CHANNELS = {
    "dark speck": Channel("contrast", 2.0, evidence=1),
    "bright speck": Channel("contrast", 3.6, evidence=1),
    "dark spot": Channel("contrast", 2.6, evidence=0.3, polarity=-1),
    "bright spot": Channel("contrast", 4.0, evidence=0.3, polarity=1),
    "dark stain": Channel("contrast", 3.5, 0.06, wide=True, polarity=-1),
    "bright stain": Channel("contrast", 6.0, 0.1, wide=True, polarity=1),
    "dark cloud": Channel("contrast", 3.5, 0.06, wide=True, polarity=-1),
    "bright cloud": Channel("contrast", 8.0, 0.1, wide=True, polarity=1),
    "dark warp": Channel("contrast", 4.0, overhang=(2, 0), evidence=0.15, follows_yarn=True),
    "bright warp": Channel("contrast", 5.5, overhang=(2, 0), evidence=0.15, follows_yarn=True),
    "dark weft": Channel("contrast", 4.0, overhang=(0, 4), evidence=0.08, follows_yarn=True),
    "bright weft": Channel("contrast", 4.0, overhang=(0, 4), evidence=0.08, follows_yarn=True),
    "dark pick": Channel("contrast", 3.5, overhang=(0, 4), evidence=0.08, follows_yarn=True),
    "shade": Channel("contrast", 1.0, 0.1, overhang=(7, 7), drift=True),
    "density": Channel("contrast", 1.0, 0.35, overhang=(7, 7), drift=True),
    "bar": Channel("contrast", 4.0, 0.15, overhang=(2, 0), drift=True),
    "rccr": Channel("rccr", 2.0, overhang=(1, 1)),
    "rccr warp": Channel("rccr", 2.0, overhang=(5, 1), evidence=0.02),
    "rccr weft": Channel("rccr", 2.0, overhang=(1, 5)),
    "low-rank": Channel("low-rank", 1.5, overhang=(1, 1), evidence=0.1),
    "low-rank warp": Channel("low-rank", 2.0, overhang=(5, 1), evidence=0.02),
    "low-rank weft": Channel("low-rank", 2.0, overhang=(1, 8)),
}

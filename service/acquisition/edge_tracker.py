"""Tells an edge that wanders from one that gives way."""

from collections.abc import Sequence

from weftscan.drivers.source import Scale
from weftscan.kernels.shading import CELL
from weftscan.service.model import width_tolerance_px

WANDER = 3  # cells from one band to the next
MEMORY = 1 / 16  # of the way to each band's edge; a slow tear is told from the half metre before it
COVERING = 4  # bands for which an edge that vanishes is held, while whatever hides it becomes a gap
PATIENCE = 80  # bands, about 3 m, after which the cloth is taken to be narrower


class EdgeTracker:
    """An edge that comes in while the other does not go out is held where it was, so the missing cloth is a hole."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self.insets = [0, 0]  # in cells; 0 where the edge is not in view
        self._usual = [0.0, 0.0]
        self._held = [0, 0]
        self._afresh = [0, 0]  # bands for which each edge is still believed
        self._unseen = [False, False]  # in the last band

    def follow(self, measured: Sequence[int | None], columns: int, afresh: bool) -> tuple[int, int]:
        """None is an edge that a lost camera hides. After `afresh`, the next two sights of each edge are believed."""
        self._afresh = [2, 2] if afresh else self._afresh
        self._carry_unseen(measured)
        seen = [last if inset is None else inset for inset, last in zip(measured, self.insets, strict=True)]
        steps = [inset - last for inset, last in zip(seen, self.insets, strict=True)]
        drifts = [inset - usual for inset, usual in zip(seen, self._usual, strict=True)]
        tolerance = width_tolerance_px((columns - sum(self._usual)) * CELL, self._scale.mm_per_px) / CELL
        both = all(measured) and all(self._usual)
        for side, other in ((0, 1), (1, 0)):
            sudden = steps[side] + min(steps[other], 0) > WANDER
            slow = both and drifts[side] + min(drifts[other], 0) > tolerance
            hidden = not seen[side] and -steps[side] - max(steps[other], 0) > WANDER and self._held[side] < COVERING
            if hidden and not self._afresh[side]:
                self._held[side] += 1
            elif (sudden or slow) and not self._afresh[side] and self._held[side] < PATIENCE:
                self._held[side] += 1
                self._usual[side] -= MEMORY * drifts[other] * (both and not self._held[other])  # it wanders on
                self.insets[side] = max(round(self._usual[side]), 0) if both else self.insets[side]
            else:
                anew = self._afresh[side] or self._held[side] >= PATIENCE or not (both and self.insets[side])
                self._usual[side] += drifts[side] * (1 if anew else MEMORY)
                self.insets[side], self._held[side] = seen[side], 0
            self._afresh[side] -= self._afresh[side] > 0 and measured[side] is not None
        return self.insets[0], self.insets[1]

    def _carry_unseen(self, measured: Sequence[int | None]) -> None:
        """An edge that is not seen is taken to wander with the other, so that it is expected where it comes back."""
        for side, other in ((0, 1), (1, 0)):
            if measured[side] is not None or not (inset := measured[other]) or not self.insets[other]:
                continue
            step = inset - self.insets[other]
            if self._unseen[other]:  # nothing tells how far the cloth has wandered meanwhile
                self._afresh[other] = max(self._afresh[other], 1)
            if self.insets[side] and (self._unseen[other] or (abs(step) <= WANDER and not self._held[other])):
                self.insets[side] = max(self.insets[side] - step, 0)
                self._usual[side] = self.insets[side]
        self._unseen = [inset is None for inset in measured]

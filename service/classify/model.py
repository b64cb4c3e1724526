"""What every classifier is and answers, and how its scores become a confidence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from weftscan.kernels.jit import F64
from weftscan.service.classify.names import UNKNOWN

SURE = 0.6
SURE_HARMLESS = 0.9  # excusing a real defect costs more than a look at a harmless one
STRANGE = 2.0  # times the squared distance within which 99% of the training crops have a neighbour

Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Guess:
    name: str  # the likeliest class
    confidence: float  # 0 to 1
    harmless: bool

    @property
    def answer(self) -> str:
        return self.name if self.confidence >= SURE else UNKNOWN


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(ABC):
    method: ClassVar[str]

    classes: tuple[str, ...]
    harmless: tuple[str, ...]
    reach: float  # a crop further than this from every training crop is unlike anything taught
    name: str = ""
    version: int = 0

    @abstractmethod
    def classify(self, crop: NDArray[np.uint8]) -> Guess: ...

    def _guess(self, scores: F64, nearest: float) -> Guess:
        """From each class's log odds, and the squared distance to the nearest training crop."""
        shares, familiar = softmax(scores), min(self.reach / max(nearest, 1e-12), 1.0)
        name, confidence = self.classes[shares.argmax()], round(float(shares.max() * familiar**2), 3)
        return Guess(name, confidence, name in self.harmless and confidence >= SURE_HARMLESS)


def squared_distances(points: F64) -> F64:
    """Squared, between all pairs."""
    lengths = (points * points).sum(axis=1)
    distances: F64 = np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0)
    return distances


def softmax(scores: F64) -> F64:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: F64 = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def likeliest_temperature(candidates: F64, scores: F64, labels: Labels) -> float:
    """The factor that makes the true classes likeliest, given the scores of crops that training left out."""
    each = np.arange(len(labels))
    return float(max(candidates, key=lambda factor: np.log(softmax(factor * scores)[each, labels] + 1e-300).sum()))


def reach_of(points: F64) -> float:
    reach = STRANGE * float(np.quantile(np.partition(squared_distances(points), 1, axis=1)[:, 1], 0.99))
    # Copies among the training crops must not shrink the reach to nothing.
    return max(reach, float(points.var(axis=0).sum()))

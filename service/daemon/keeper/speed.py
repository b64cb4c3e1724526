"""How fast the cloth moves, and how long its findings take."""

import math
from collections import Counter, deque

WINDOW_S = 1.0
LEAST_STANDING_S, MOST_STANDING_S = 1.0, 10.0
LATENCY_STEP = 1.01  # latencies are counted in bins of 1%, so that memory does not grow with the roll


class SpeedMeter:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float, float]] = deque()  # when, metres before, workers' seconds before
        self._last_at = -math.inf
        self._standing_s = LEAST_STANDING_S
        self._worked_s = 0.0
        self._latencies: Counter[int] = Counter()
        self.travelled_m = 0.0

    def advance(self, metres: float, arrived: float, worked_s: float, now: float) -> None:
        """Count a band whose first line came at `arrived`."""
        if self.standing(now):
            self._recent.clear()
        # Slow cloth fills a tile only now and then, and must not look as if it stood in between.
        pause = now - self._last_at
        self._standing_s = max(2 * pause, LEAST_STANDING_S) if 2 * pause < MOST_STANDING_S else LEAST_STANDING_S
        self._last_at = now
        if arrived:
            self._recent.append((arrived, self.travelled_m, self._worked_s))
            while len(self._recent) > 2 and arrived - self._recent[0][0] > WINDOW_S:
                self._recent.popleft()
        self.travelled_m += metres
        self._worked_s += worked_s

    def standing(self, now: float) -> bool:
        return now - self._last_at > self._standing_s

    def m_per_min(self, now: float) -> float:
        return 60 * self._rate(1, now)

    def busy_workers(self, now: float) -> float:
        """Seconds of the workers' time for each second of cloth."""
        return self._rate(2, now)

    def note_latency(self, seconds: float) -> None:
        self._latencies[math.ceil(math.log(max(seconds, 1e-6), LATENCY_STEP))] += 1

    def latency_s(self, share: float) -> float:
        """The latency that this share of all bands kept to, rounded up."""
        allowed = math.floor((1 - share) * self._latencies.total())
        for step in sorted(self._latencies, reverse=True):
            allowed -= self._latencies[step]
            if allowed < 0:
                return LATENCY_STEP**step
        return 0.0

    def _rate(self, column: int, now: float) -> float:
        if self.standing(now) or not self._recent:
            return 0.0
        first, last = self._recent[0], self._recent[-1]
        return (last[column] - first[column]) / (last[0] - first[0]) if last[0] > first[0] else 0.0

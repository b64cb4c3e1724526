"""How the cloth moves on a simulated machine, and when each fault of its script strikes."""

import math
from collections import deque

from weftscan.simulators.faults import BY_PLACE, Fault, Script

STEP_LINES, STEP_S = 128, 0.1


class Motion:
    """The cloth's place depends on the time alone, however that time is cut into steps."""

    def __init__(self, script: Script, m_per_min: float, mm_per_line: float, standing_s: float) -> None:
        self.seconds = 0.0
        self._script, self._m_per_min, self._mm_per_line = script, m_per_min, mm_per_line
        self._place = 0.0  # in lines
        self._stands_until = standing_s
        self._back_to: tuple[int, float] | None = None  # a line, and how long the cloth then stands
        ahead = sorted(script.faults, key=lambda fault: fault.at_m)
        self._turns = deque(fault for fault in ahead if fault.kind in ("stop", "reverse"))
        self._ahead = deque(fault for fault in ahead if fault.kind not in BY_PLACE)
        self._timed: list[tuple[float, Fault]] = []

    @property
    def line(self) -> int:
        """The cloth before this line has passed the cameras."""
        return math.floor(self._place)

    @property
    def position_m(self) -> float:
        return self._place * self._mm_per_line / 1000

    @property
    def lines_per_s(self) -> float:
        """Whenever it moves."""
        return self._script.level("speed", self._m_per_min, self.position_m) / 0.06 / self._mm_per_line

    @property
    def earliest_line(self) -> int:
        """The furthest back that the cloth is yet to go."""
        turns = (self._lines(f.at_m) - self._lines(f.length_m) for f in self._turns if f.kind == "reverse")
        return min((self._back_to[0] if self._back_to else self.line, *turns))

    def stand(self) -> None:
        self._stands_until = math.inf

    def due(self) -> list[Fault]:
        """The faults that strike now. Each is given once."""
        while self._ahead and self._lines(self._ahead[0].at_m) <= self._place:
            self._timed.append((self.seconds + self._ahead[0].after_s, self._ahead.popleft()))
        due = [fault for seconds, fault in self._timed if seconds <= self.seconds]
        self._timed = [timed for timed in self._timed if timed[0] > self.seconds]
        return due

    def step(self, until_s: float, last_line: float = math.inf, most_lines: float = STEP_LINES) -> None:
        """Go on to that time or line, or to the next thing that happens before it."""
        until_s = min((until_s, *(seconds for seconds, _ in self._timed)))
        if self.seconds < self._stands_until:
            self.seconds = min(until_s, self._stands_until)
        elif self._back_to:
            if self._run(max(self._back_to[0], self._place - most_lines), until_s) == self._back_to[0]:
                self._stands_until, self._back_to = self.seconds + self._back_to[1], None
        elif self._turns and self._lines(self._turns[0].at_m) <= self._place:
            turn = self._turns.popleft()
            self._back_to = self.line - (self._lines(turn.length_m) if turn.kind == "reverse" else 0), turn.seconds
        else:
            marks = (self._lines(faults[0].at_m) for faults in (self._turns, self._ahead) if faults)
            self._run(min(self._place + most_lines, last_line, *marks), until_s)

    def skip_to(self, seconds: float) -> None:
        """Run with nobody watching. Faults that strike meanwhile are over."""
        steady_m = max((fault.at_m + fault.length_m for fault in self._script.faults), default=0)
        while self.seconds < seconds:
            self.due()
            self.step(seconds, most_lines=math.inf if self.position_m > steady_m else STEP_LINES)

    def _run(self, goal: float, until_s: float) -> float:
        rate = self.lines_per_s
        arrival_s = self.seconds + abs(goal - self._place) / rate
        if arrival_s > until_s:
            goal = self._place + math.copysign((until_s - self.seconds) * rate, goal - self._place)
        self._place, self.seconds = goal, min(arrival_s, until_s)
        return goal

    def _lines(self, metres: float) -> int:
        return round(metres * 1000 / self._mm_per_line)

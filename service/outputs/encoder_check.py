"""Checks the encoder against what the machine says of itself. To the cameras, a dead one looks like standing cloth."""

DEAD_M = 1.0  # by the machine's count, with no line from the cameras
LONGEST_REVERSE_M = 5.0  # the machine's length was reset if it falls by more, or leaps by as much in one step


class EncoderCheck:
    def __init__(self, silence_s: float, compare_m: float, slip_percent: float) -> None:
        self._silence_s, self._compare_m, self._slip_percent = silence_s, compare_m, slip_percent
        self.reset()

    def reset(self) -> None:
        self._dead = self._slip = ""
        self._travelled_m: float | None = None
        self._silent_since: float | None = None
        self._furthest_m: float | None = None  # the machine's
        self._unseen_m = 0.0
        self._start: tuple[float, float] | None = None  # both lengths, where the comparison began

    @property
    def fault(self) -> str:
        return self._dead or self._slip

    def add(self, now: float, travelled_m: float, running: bool, machine_m: float | None) -> None:
        if machine_m is not None:
            self._compare(travelled_m, machine_m)
        if travelled_m != self._travelled_m:
            self._travelled_m, self._silent_since, self._unseen_m, self._dead = travelled_m, None, 0.0, ""
        if not running:
            self._silent_since = None
        elif self._silent_since is None:
            self._silent_since = now
        elif now - self._silent_since > self._silence_s:
            self._dead = "the line is running but the encoder gives no lines"

    def _compare(self, travelled_m: float, machine_m: float) -> None:
        if self._furthest_m is None or abs(machine_m - self._furthest_m) > LONGEST_REVERSE_M:
            self._furthest_m, self._start = machine_m, None
        if machine_m < self._furthest_m:  # cloth that was run back gives no lines until it is past that place again
            self._start = self._silent_since = None
            return
        self._unseen_m += machine_m - self._furthest_m
        self._furthest_m = machine_m
        if self._unseen_m > DEAD_M:
            self._dead = "the machine counts length but the encoder gives no lines"
        self._start = self._start or (travelled_m, machine_m)
        ours, theirs = travelled_m - self._start[0], machine_m - self._start[1]
        if (longer := max(ours, theirs)) >= self._compare_m:
            counts = f"the encoder counted {ours:.1f} m where the machine counted {theirs:.1f} m"
            self._slip = counts if 100 * abs(ours - theirs) / longer > self._slip_percent else ""
            self._start = travelled_m, machine_m

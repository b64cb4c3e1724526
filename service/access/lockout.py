"""Slows the guessing of passwords, without shutting out others at the guesser's address."""

import time
from collections import deque
from typing import NamedTuple

WINDOW_S = 60.0
MOST_FOR_A_NAME = 10  # different wrong passwords from one address; also the repeats of any one of them
MOST_FOR_AN_ADDRESS = 50  # different ones over all names
MOST_KEPT = 10_000


class TooManyFailures(Exception):
    """This attempt has to wait."""


class Attempt(NamedTuple):
    address: str
    name: str
    proof: bytes  # stands for the password


class Lockout:
    """A script that repeats one stale password guesses nothing, so it holds up only itself."""

    def __init__(self) -> None:
        self._failures: deque[tuple[Attempt, float]] = deque(maxlen=MOST_KEPT)

    def check(self, attempt: Attempt) -> None:
        while self._failures and time.monotonic() - self._failures[0][1] >= WINDOW_S:
            self._failures.popleft()
        failed = [earlier for earlier, _ in self._failures if earlier.address == attempt.address]
        guesses = set(failed)
        for_name = sum(guess.name == attempt.name for guess in guesses)
        if max(for_name, failed.count(attempt)) >= MOST_FOR_A_NAME or len(guesses) >= MOST_FOR_AN_ADDRESS:
            raise TooManyFailures("too many wrong passwords: wait a minute")

    def note_failure(self, attempt: Attempt) -> None:
        self._failures.append((attempt, time.monotonic()))

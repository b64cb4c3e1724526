"""Opening and closing cameras away from the thread that reads them, since either can take seconds."""

from collections.abc import Callable, Collection
from concurrent.futures import Executor, Future, wait

from weftscan.drivers.cameras.device import CameraError, Device
from weftscan.errors import InputError

BACK_OFF_S = 0.25, 4.0  # the longest outlasts the 3 s for which a camera stays loyal to a lost connection


class Connector:
    """Cameras go by their numbers. All that are missing are tried together, and none is offered until all have been."""

    def __init__(self, open_device: Callable[[int], Device], helpers: Executor, clock: Callable[[], float]) -> None:
        self._open_device, self._helpers, self._clock = open_device, helpers, clock
        self._attempts: dict[int, Future[Device]] = {}
        self._back_off_s: dict[int, float] = {}
        self._retry_at: dict[int, float] = {}
        self.opened: dict[int, Device] = {}  # configured, and not yet taken

    def tend(self, missing: Collection[int], patiently: bool = False) -> dict[int, CameraError | InputError]:
        """Start attempts that are due, and collect them once all have ended. Returns why some have failed."""
        wanted = [number for number in missing if number not in self.opened]
        if not self._attempts and any(patiently or self._retry_at.get(n, 0) <= self._clock() for n in wanted):
            self._attempts = {number: self._helpers.submit(self._open_device, number) for number in wanted}
        if not self._attempts or wait(self._attempts.values(), None if patiently else 0).not_done:
            return {}
        failures = {}
        for number in list(self._attempts):
            try:
                self.opened[number] = self._attempts.pop(number).result()
            except (CameraError, InputError) as error:
                failures[number] = error
                self._back_off(number)
        return failures

    def works(self, number: int) -> None:
        self._back_off_s.pop(number, None)

    def close(self, number: int, device: Device) -> None:
        """It is opened again after a pause."""
        self._helpers.submit(device.close)
        self._back_off(number)

    def release(self) -> None:
        self._helpers.shutdown()
        late = [attempt.result() for attempt in self._attempts.values() if not attempt.exception()]
        for device in (*self.opened.values(), *late):
            device.close()
        self.opened, self._attempts = {}, {}

    def _back_off(self, number: int) -> None:
        self._back_off_s[number] = min(max(2 * self._back_off_s.get(number, 0), BACK_OFF_S[0]), BACK_OFF_S[1])
        self._retry_at[number] = self._clock() + self._back_off_s[number]

"""The rolls that wait for their seams, in order. No number is there twice."""

from collections.abc import Iterable
from dataclasses import replace

from weftscan.errors import Conflict, InputError
from weftscan.service.ipc.control import Order

MOST_WAITING = 50


def check_agrees(order: Order, known: Order, how: str) -> None:
    """Refuse an order that gives a known roll other details. What it leaves out agrees."""
    for what, asked in order.details().items():
        if asked and asked != (has := getattr(known, what)):
            raise Conflict(f"roll {known.number} is {how} already, with {f'{what} {has}' if has else f'no {what}'}")


class WaitingRolls:
    def __init__(self, orders: Iterable[Order] = ()) -> None:
        self.orders = tuple(orders)

    @property
    def first(self) -> Order | None:
        return self.orders[0] if self.orders else None

    def add(self, order: Order, last: bool) -> None:
        """At the end, or in place of the first. A roll with no number is only ever the first, and replaces none."""
        if self.orders and not order.number:
            return
        if not last:
            rest = self.orders if self._find(order.number) else self.orders[1:]
            self.orders = (order, *(other for other in rest if other.number != order.number))
        elif known := self._find(order.number):
            check_agrees(order, known, "queued")
        elif len(self.orders) < MOST_WAITING:
            self.orders += (order,)
        else:
            raise InputError(f"the queue is full: it takes {MOST_WAITING} rolls")

    def remove(self, number: str | None) -> None:
        """One roll, or all."""
        self.orders = tuple(order for order in self.orders if number not in (None, order.number))

    def completed(self, order: Order) -> Order:
        """With the details that it was queued with, where it names none."""
        known = self._find(order.number) or order
        return replace(order, **{key: value or getattr(known, key) for key, value in order.details().items()})

    def has(self, number: str) -> bool:
        return self._find(number) is not None

    def _find(self, number: str) -> Order | None:
        return next((order for order in self.orders if order.number == number), None)

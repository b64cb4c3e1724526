"""A roll's measurements as plots, in the units of its rules. The console and the certificate only draw them."""

import statistics
from collections.abc import Callable, Sequence

from pydantic import Field

from weftscan.service.grading.rules import UNITS
from weftscan.service.reports.schema import MetreReport, Report


class Series(Report):
    name: str
    values: list[float | None] = Field(description="One for each metre.")


class Plot(Report):
    title: str
    unit: str
    digits: int = Field(description="That are worth showing.")
    low: float = Field(description="This and `high` are the ends of its axis.")
    high: float
    series: list[Series]
    off_limits: list[int] = Field(description="The indices of the metres that are beyond the rules' limits.")

    def summary(self) -> str:
        """The median of each series, and the range of all."""
        known = {each.name: [value for value in each.values if value is not None] for each in self.series}
        if not (values := [value for own in known.values() for value in own]):
            return "not measured"
        medians = [f"{name} {statistics.median(own):z.{self.digits}f}".strip() for name, own in known.items() if own]
        return f"{', '.join(medians)} {self.unit} ({min(values):z.{self.digits}f} to {max(values):z.{self.digits}f})"


def make_plots(metres: Sequence[MetreReport], units: str) -> list[Plot]:
    size, (count_in, cm) = UNITS[units], ("cm", 1.0) if units == "metric" else ("inch", 2.54)

    def series(name: str, value_of: Callable[[MetreReport], float | None], factor: float = 1) -> Series:
        values = [value_of(metre) for metre in metres]
        return Series(name=name, values=[value and round(value * factor, 3) for value in values])

    def third(name: str, index: int) -> Series:
        return series(name, lambda metre: metre.shade[index] if metre.shade else None, 100)

    def plot(title: str, unit: str, digits: int, shown: Sequence[float], span: float, *lines: Series) -> Plot:
        """The axis takes in what is `shown` and is at least `span` long, so that noise looks small."""
        values = [*shown, *(value for line in lines for value in line.values if value is not None)] or [0]
        middle, half = (
            (max(values) + min(values)) / 2,
            max((max(values) - min(values)) * (1 if shown else 1.5), span) / 2,
        )
        names = {title.lower().replace("shade", "shading"), *(line.name for line in lines)}
        off = [index for index, metre in enumerate(metres) if names.intersection(metre.off_limits)]
        ends = {"low": middle - half, "high": middle + half}
        return Plot(title=title, unit=unit, digits=digits, series=list(lines), off_limits=off, **ends)

    width = series("", lambda metre: metre.width_mm, 1 / size.size_mm)
    lie = series("skew", lambda metre: metre.skew_percent), series("bow", lambda metre: metre.bow_percent)
    counts = series("picks", lambda metre: metre.picks_per_cm, cm), series("ends", lambda metre: metre.ends_per_cm, cm)
    return [
        plot("Width", size.size, 0 if units == "metric" else 2, (), 20 / size.size_mm, width),
        plot("Shade", "%", 0, (90, 110), 0, third("left", 0), third("middle", 1), third("right", 2)),
        plot("Barré", "%", 1, (0, 5), 0, series("", lambda metre: metre.barre_percent)),
        plot("Skew and bow", "%", 1, (-2, 2), 0, *lie),
        plot("Density", f"per {count_in}", 1, (), 4 * cm, *counts),
    ]

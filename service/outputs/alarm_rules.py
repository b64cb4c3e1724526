"""The `[[alarms]]` of the settings."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.service.model import DefectKind, Metre

KEYS = {
    "defect": {"classes", "least_mm", "mark"},
    "density": {"classes", "least_mm", "count", "within_m"},
    "not inspecting": {"after_s"},
    "measurement": {"measure", "below", "above", "for_m"},
}

Measure = Literal[
    "width_mm",
    "shade",
    "side_to_side_percent",
    "lamp",
    "barre_percent",
    "skew_percent",
    "bow_percent",
    "picks_per_cm",
    "ends_per_cm",
]

Key = tuple[str, str]  # an alarm's name and action


class AlarmRule(BaseModel):
    """An alarm rule. Rules given here replace all the built-in ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=80, description="What the operator sees.", examples=["Hole"])
    when: Literal["defect", "density", "not inspecting", "measurement"] = Field(
        default="defect", description='"defect", "density", "not inspecting" or "measurement".'
    )
    action: Literal["log", "lamp", "stop"] = Field(default="lamp", description='"log", "lamp" or "stop".')
    classes: tuple[str, ...] = Field(default=(), description="The classes that count. Empty: all but seams.")
    least_mm: float = Field(default=0.0, ge=0, description="A defect counts once its longer side is this long.")
    mark: bool = Field(default=False, description="Queue the defect's position for the PLC's marker.")
    count: int = Field(default=10, ge=1, le=10_000, description="Density: this many defects raise the alarm,")
    within_m: float = Field(default=5.0, gt=0, description="if they lie within this length of cloth.")
    after_s: float = Field(default=1.0, ge=0, description="Not inspecting: for how long, before the alarm is raised.")
    measure: Measure | None = Field(default=None, description="Measurement: which of a metre's values is watched.")
    below: float | None = Field(default=None, description="A value below this raises the alarm,")
    above: float | None = Field(default=None, description="and so does one above this,")
    for_m: int = Field(default=1, ge=1, le=10_000, description="once this many metres in a row have had one.")

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        for key in sorted(set().union(*KEYS.values()) - KEYS[self.when]):
            if getattr(self, key) != AlarmRule.model_fields[key].default:
                raise ValueError(f'`{key}` has no effect with when = "{self.when}"')
        if self.when == "measurement" and (self.measure is None or (self.below, self.above) == (None, None)):
            raise ValueError('when = "measurement" needs `measure`, and `below` or `above`')
        if self.below is not None and self.above is not None and self.below > self.above:
            raise ValueError("`below` is greater than `above`, so every value would raise the alarm")
        return self

    @property
    def key(self) -> Key:
        return self.name, self.action

    def matches(self, name: str, longer_mm: float) -> bool:
        name = name.casefold()
        listed = name in map(str.casefold, self.classes) if self.classes else name != DefectKind.SEAM
        return self.when in ("defect", "density") and listed and longer_mm >= self.least_mm

    def breach(self, metre: Metre) -> str | None:
        """In words, if the metre is beyond a limit; empty if it is within them; None if it has no such value."""
        value = getattr(metre, "mean_shade" if self.measure == "shade" else self.measure) if self.measure else None
        if value is None:
            return None
        if self.below is not None and value < self.below:
            return f"{self.measure} is {value:.4g}, below {self.below:g}"
        if self.above is not None and value > self.above:
            return f"{self.measure} is {value:.4g}, above {self.above:g}"
        return ""


DEFAULT_RULES = (
    AlarmRule(name="Large hole", classes=("hole", "holes"), least_mm=4, action="stop", mark=True),
    AlarmRule(name="Long defect", least_mm=1000, mark=True),
    AlarmRule(name="Many defects", when="density"),
    AlarmRule(name="Not inspecting", when="not inspecting"),
)

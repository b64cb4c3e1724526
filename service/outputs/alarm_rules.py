"""The `[[alarms]]` of the settings."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.service.model import DefectKind

KEYS = {
    "defect": {"classes", "least_mm", "mark"},
    "density": {"classes", "least_mm", "count", "within_m"},
    "not inspecting": {"after_s"},
}

Key = tuple[str, str]  # an alarm's name and action


class AlarmRule(BaseModel):
    """An alarm rule. Rules given here replace all the built-in ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=80, description="What the operator sees.", examples=["Hole"])
    when: Literal["defect", "density", "not inspecting"] = Field(
        default="defect", description='"defect", "density" or "not inspecting".'
    )
    action: Literal["log", "lamp", "stop"] = Field(default="lamp", description='"log", "lamp" or "stop".')
    classes: tuple[str, ...] = Field(default=(), description="The classes that count. Empty: all but seams.")
    least_mm: float = Field(default=0.0, ge=0, description="A defect counts once its longer side is this long.")
    mark: bool = Field(default=False, description="Queue the defect's position for the PLC's marker.")
    count: int = Field(default=10, ge=1, le=10_000, description="Density: this many defects raise the alarm,")
    within_m: float = Field(default=5.0, gt=0, description="if they lie within this length of cloth.")
    after_s: float = Field(default=1.0, ge=0, description="Not inspecting: for how long, before the alarm is raised.")

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        for key in sorted(set().union(*KEYS.values()) - KEYS[self.when]):
            if getattr(self, key) != AlarmRule.model_fields[key].default:
                raise ValueError(f'`{key}` has no effect with when = "{self.when}"')
        return self

    @property
    def key(self) -> Key:
        return self.name, self.action

    def matches(self, name: str, longer_mm: float) -> bool:
        name = name.casefold()
        listed = name in map(str.casefold, self.classes) if self.classes else name != DefectKind.SEAM
        return self.when != "not inspecting" and listed and longer_mm >= self.least_mm


DEFAULT_RULES = (
    AlarmRule(name="Large hole", classes=("hole", "holes"), least_mm=4, action="stop", mark=True),
    AlarmRule(name="Long defect", least_mm=1000, mark=True),
    AlarmRule(name="Many defects", when="density"),
    AlarmRule(name="Not inspecting", when="not inspecting"),
)

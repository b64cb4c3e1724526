"""Settings with several parts, written on one line as `hole@0.5,300,5` or `crease@1,200,angle=30`."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, NonNegativeFloat, model_validator


class Compound(BaseModel):
    """Takes its fields from text: one before an `@` if it has a `LEAD`, then those `IN_ORDER`, then any by name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    FORM: ClassVar[str]  # shown when the text does not fit
    LEAD: ClassVar[str | None] = None
    IN_ORDER: ClassVar[tuple[str, ...]]

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        lead, at, rest = text.rpartition("@")
        values = [part for part in rest.split(",") if "=" not in part]
        if bool(at) != bool(cls.LEAD) or len(values) > len(cls.IN_ORDER):
            raise ValueError(f"write it as {cls.FORM}")
        named = dict(part.split("=", 1) for part in rest.split(",") if "=" in part)
        return ({cls.LEAD: lead} if cls.LEAD else {}) | dict(zip(cls.IN_ORDER, values, strict=False)) | named


def _ends(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    start, dots, end = text.partition("..")
    if not dots:
        raise ValueError("write a range as 2..3, 2.., ..3 or ..")
    return start or 0, end or None


def _rising(ends: tuple[float, float | None]) -> tuple[float, float | None]:
    if ends[1] is not None and ends[1] <= ends[0]:
        raise ValueError("a range must end after it starts")
    return ends


# None is no end.
Range = Annotated[tuple[NonNegativeFloat, NonNegativeFloat | None], BeforeValidator(_ends), AfterValidator(_rising)]

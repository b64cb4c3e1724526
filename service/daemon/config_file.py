"""Reading the TOML file, and writing one that explains itself."""

import json
import textwrap
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from weftscan.errors import refusing
from weftscan.files import read_small
from weftscan.service.daemon.config import Config
from weftscan.simulators.spec import PREFIX

HEADING = """\
# weftscan's settings. A line that starts with # and no space shows a default, or an example where there is none.
# Paths are relative to this file. Check it with `weftscan config --check FILE`.
"""


def load_config(path: Path) -> Config:
    with refusing(path):
        try:
            settings = tomllib.loads(read_small(path))
        except RecursionError:
            raise ValueError("nested too deeply") from None
        config = Config.model_validate(settings)
        if config.line is None:
            raise ValueError("needs a [line] section, with cameras or a recording")
    folder, line = path.parent.absolute(), config.line
    if line.recording and not line.recording.startswith(PREFIX):
        line.recording = str(folder / line.recording)
    anchored: Config = _anchored(config, folder)
    return anchored


def _anchored(value: Any, folder: Path) -> Any:
    """`value` with each relative path in it taken from `folder`."""
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: _anchored(item, folder) for name, item in value})
    if isinstance(value, list | tuple):
        return type(value)(_anchored(item, folder) for item in value)
    return folder / value if isinstance(value, Path) else value


def example_config() -> str:
    """Every setting with its description, commented out."""
    return HEADING + "\n".join(_table(Config, "")) + "\n"


def _table(model: type[BaseModel], prefix: str) -> Iterator[str]:
    sections = {name: _section(field.annotation) for name, field in model.model_fields.items()}
    for name, field in model.model_fields.items():
        if sections[name] is None:
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            value = field.examples[0] if default is None and field.examples else default
            yield from _comment(f"{'Required. ' * field.is_required()}{field.description or ''}")
            yield f"# {name}: not set" if value is None else f"#{name} = {_toml(to_jsonable_python(value))}"
    for name, section in sections.items():
        if section is not None:
            field = model.model_fields[name]
            many = typing.get_origin(field.annotation) in (tuple, list)
            yield ""
            yield from _comment(field.description or (section.__doc__ or "").partition("\n")[0])
            yield f"#[[{prefix}{name}]]" if many else f"#[{prefix}{name}]"
            yield from _table(section, f"{prefix}{name}.")


def _section(annotation: Any) -> type[BaseModel] | None:
    kinds = (annotation, *typing.get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 110, initial_indent="# ", subsequent_indent="# ")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)

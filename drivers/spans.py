"""The lines that a strip or a loss covers."""

from dataclasses import replace

from weftscan.drivers.source import Loss, Strip


def end_line(event: Strip | Loss) -> int:
    return event.first_line + (event.lines if isinstance(event, Loss) else len(event.pixels))


def from_line(event: Strip | Loss, line: int) -> Strip | Loss | None:
    """The part from `line` on, if there is one."""
    if event.first_line >= line:
        return event
    if end_line(event) <= line:
        return None
    if isinstance(event, Loss):
        return replace(event, first_line=line, lines=end_line(event) - line)
    return replace(event, first_line=line, pixels=event.pixels[line - event.first_line :])

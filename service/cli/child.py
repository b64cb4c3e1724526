"""`weftscan child`: how the keeper starts its processes. It is not for users."""

from weftscan.service.daemon.processes import ROLES, run_as


def command(role: str, arguments: list[str]) -> None:
    run_as(ROLES[role], *arguments)

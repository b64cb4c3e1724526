"""Why the daemon itself may leave cloth uninspected."""

from service.model import Band, Box, Findings, Gap

OVERLOAD = "overload"
INSPECTION_FAILED = "inspection failed"
NO_STYLE = "no style"
RESTART = "acquisition restarted"
SHUTDOWN = "service stopped"
ENCODER = "encoder fault"


def unseen(band: Band, cause: str) -> Findings:
    """The findings of a band whose cloth no detector saw."""
    left, right = band.edges or (0, band.width_px)
    return Findings(gaps=(Gap(Box(left, band.first_line, right - left, band.lines), cause),))

"""Fabric inspection.

    style = weftscan.teach(["good.png"], mm_per_px=0.2)
    roll = weftscan.inspect("new.png", style)

The functions are loaded on first use, so that importing the package, as every command does, costs nothing.
"""

from typing import TYPE_CHECKING, Any

from weftscan.errors import InputError

if TYPE_CHECKING:
    from weftscan.service.api import InspectedRoll, Style, inspect, load_style, save_style, teach

VERSION = __version__ = "0.2.0"

__all__ = ["VERSION", "InputError", "InspectedRoll", "Style", "inspect", "load_style", "save_style", "teach"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'weftscan' has no attribute {name!r}")
    from weftscan.service.environment import share_kernel_cache

    share_kernel_cache()
    from weftscan.service import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

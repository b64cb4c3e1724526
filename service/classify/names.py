"""When two names are one class, and how a class is written as the name of a folder."""

import re
import unicodedata
from urllib.parse import unquote

UNKNOWN = "unknown"  # the answer of a classifier that is unsure
DEFECT_FREE = "defect-free"  # the class that dismissed entries teach
LONGEST_FOLDER_BYTES = 255

_NOT_IN_A_FOLDER_NAME = re.compile(
    r"""(?xi) [\x00-\x1f\x7f<>:"/\\|?*] | ^[. ] | [. ]$
    | %(?=[0-9a-f]{2})                               # it would be read as an escape
    | ^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).      # Windows keeps these for devices
    """
)


def folded(name: str) -> str:
    """The same for all spellings of one class, whatever their capitals and spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def names_a_defect(name: str) -> bool:
    return folded(name) not in ("", UNKNOWN, DEFECT_FREE)


def folder_of(name: str) -> str:
    """`oil/grease` becomes `oil%2Fgrease`."""
    return _NOT_IN_A_FOLDER_NAME.sub(lambda found: f"%{ord(found[0]):02X}", name)


def class_of(folder: str) -> str:
    """The reverse of `folder_of`. A name that it would not have written is taken as it stands."""
    return unquote(folder) if folder_of(unquote(folder)) == folder else folder

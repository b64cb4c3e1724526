"""The styles in a data folder."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from weftscan.errors import Conflict, InputError
from weftscan.files import write_atomically
from weftscan.service.styles.files import FORMAT, style_from_bytes, style_to_bytes, style_to_list, with_tones
from weftscan.service.styles.style import Style
from weftscan.service.versions import VersionedFolder, unpacking
lazy from weftscan.service.teaching.refit import refit


class Styles(VersionedFolder[Style]):
    kind, command = "style", "teach"

    def load_to_list(self, name: str, version: int | None = None) -> Style:
        """See `style_to_list`. Damage in the parts that are left unread goes unnoticed."""
        with suppress(InputError):  # `load` says what is wrong, or refits an older format
            return style_to_list(self.path(name, version or self.newest(name)))
        return self.load(name, version)

    def save(self, style: Style) -> Style:
        """Store it as the next version, and return it with that number."""
        with self._locked():
            return self._save_next(style)

    def save_change(self, make: Callable[[], Style], seen: int | None = None) -> Style:
        """Save what `make` gives while no other is saved. If the newest version is that already, it is returned.

        Raises Conflict if `seen`, the version that the person saw as the newest, has been followed by another.
        """
        with self._locked():
            style = make()
            newest = self.newest(style.name)
            with suppress(InputError):  # a damaged version is no reason to refuse the one that replaces it
                if style_to_bytes(last := self.load(style.name)) == style_to_bytes(replace(style, version=newest)):
                    return last
            if seen not in (None, newest):
                raise Conflict(f"somebody has saved version {newest} of {style.name} meanwhile, so this is not saved")
            return self._save_next(style)

    def _save_next(self, style: Style) -> Style:
        saved = replace(style, version=self.newest(style.name) + 1)
        self._write(saved.name, saved.version, style_to_bytes(saved))
        return saved

    def save_taught(self, style: Style) -> Style:
        """Save a style that was just taught. It keeps the least size and the classifier of the version before."""
        if before := self.newest_sound(style.name):
            style = replace(
                style, classifier=style.classifier or before.classifier, least_mm=style.least_mm or before.least_mm
            )
            if before.scale.matches(style.scale):  # at another scale, marks look different
                style = replace(style, quiet_marks=before.quiet_marks)
        return self.save(style)

    def _read(self, content: bytes, path: Path) -> Style:
        """A style of an older format is refitted once, and the result is kept beside it."""
        with unpacking(content, path, self.kind) as (facts, arrays):
            if facts["format"] >= FORMAT:
                return style_from_bytes(content, path)
            kept = path.with_suffix(f".format{FORMAT}-{zlib.crc32(content):08x}.refit")
            with suppress(OSError, InputError):  # one that is missing or damaged is made again
                return style_from_bytes(kept.read_bytes(), kept)
            style = refit(with_tones(facts, arrays), arrays["sample"])
        with suppress(OSError):  # a folder that is only read is refitted each time
            write_atomically(kept, style_to_bytes(style))
        return style

"""Finds installed fonts for text that the PDF's built-in Latin font cannot show."""

import shutil
import subprocess
from functools import lru_cache

from fpdf import FPDF

BUILT_IN = "helvetica"


@lru_cache(maxsize=4096)
def _font_for(character: str) -> tuple[str, int] | None:
    """The file, and the place in it, of fontconfig's best outline font for a character."""
    if not shutil.which("fc-match"):
        return None
    pattern = f"Noto Sans:charset={ord(character):x}:scalable=true:color=false"
    done = subprocess.run(["fc-match", "-f", "%{index} %{file}", pattern], capture_output=True, text=True, check=False)
    index, _, file = done.stdout.partition(" ")
    return (file, int(index) & 0xFFFF) if file.lower().endswith((".ttf", ".otf", ".ttc")) else None


class Fonts:
    def __init__(self, pdf: FPDF) -> None:
        self._pdf = pdf
        self._families: dict[str, set[int]] = {}

    def _family_with(self, character: str) -> str | None:
        if not any(ord(character) in known for known in self._families.values()) and (font := _font_for(character)):
            family = f"{font[0]}:{font[1]}".lower()
            if family not in self._families:
                self._pdf.add_font(family, fname=font[0], collection_font_number=font[1])
                self._families[family] = set(getattr(self._pdf.fonts[family], "cmap", ()))
                self._pdf.set_fallback_fonts(list(self._families), exact_match=False)
        return next((family for family, known in self._families.items() if ord(character) in known), None)

    def choose(self, text: str, size: float, bold: bool = False) -> str:
        """Set a font for the text, and return the text. A character that no font has is spelled as its code."""
        foreign = [family for character in text if ord(character) > 0xFF and (family := self._family_with(character))]
        if foreign:
            self._pdf.set_font(foreign[0], "", size)
            shown = "".join(c if self._family_with(c) else f"<U+{ord(c):04X}>" for c in text)
        else:
            self._pdf.set_font(BUILT_IN, "B" * bold, size)
            shown = "".join(c if ord(c) <= 0xFF else f"<U+{ord(c):04X}>" for c in text)
        self._pdf.set_text_shaping(bool(foreign))
        return shown

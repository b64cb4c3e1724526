"""The image formats that are read, and the names and first bytes that mark a file as an image."""

import re
from functools import cache
from pathlib import Path

from PIL import Image

# Pillow's names, in the order in which they are tried: those with little or no signature come last. Left out are EPS,
# which runs Ghostscript; IPTC, which can wrap an EPS file; and the formats that Pillow only recognises.
FORMATS = (
    *("PNG", "TIFF", "JPEG", "BMP", "PPM", "WEBP", "GIF", "JPEG2000", "AVIF", "QOI", "PSD", "DDS", "SUN", "FITS"),
    *("BLP", "DCX", "FTEX", "ICNS", "MSP", "PIXAR", "XPM", "XVTHUMB", "SGI", "PCD"),
    *("TGA", "PCX", "DIB", "ICO", "CUR", "FLI", "GBR", "MCIDAS", "XBM", "IMT", "SPIDER", "IM"),
)
CAMERA_RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"),
    *(".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
OTHER_SUFFIXES = {
    *(".heic", ".heif", ".hif", ".jxl", ".jxr", ".wdp", ".exr", ".hdr", ".dcm", ".pam", ".xcf", ".mpo"),
    *(".eps", ".svg", ".wmf", ".emf"),
}
HEAD_BYTES = 4096
_PNM_SPACE = rb"(?:\s|#[^\r\n]*[\r\n])+"
# Only beginnings that no text or table has by chance: a note may well start with "BM" or "P5".
_SIGNATURES = (
    rb"\x89PNG",
    rb"II[*+]\0|MM\0[*+]",
    rb"\xff\xd8\xff",
    rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    rb"P[56]" + (_PNM_SPACE + rb"\d+") * 2 + _PNM_SPACE + rb"(?:255|1023|4095|16383|65535)\s",
    rb"RIFF.{4}WEBP",
    rb"GIF8[79]a",
    rb"\xff\x4f\xff\x51|\0\0\0\x0c(?:jP  |JXL )",
    rb"\0.{3}ftyp(?:avi[fs]|hei[cxms]|hev[cx]|mif1|msf1|crx )",
    rb"qoif\0|8BPS\0|DDS \x7c\0|\x59\xa6\x6a\x95|\x76\x2f\x31\x01",
)
_SIGNATURE = re.compile(b"|".join(_SIGNATURES), re.DOTALL)


@cache
def _suffixes() -> set[str]:
    read = {suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}
    return read | CAMERA_RAW_SUFFIXES | OTHER_SUFFIXES


def named_as_image(path: Path) -> bool:
    return path.suffix.lower() in _suffixes()


def begins_as_image(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_SIGNATURE.match(file.read(HEAD_BYTES)))

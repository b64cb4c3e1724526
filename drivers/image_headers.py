"""What an image's header says of its depth and its frames, where Pillow has no one way to ask."""

import mmap
import re
from pathlib import Path

from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from weftscan.drivers.image_depth import FULL, WHITES
from weftscan.drivers.image_formats import CAMERA_RAW_SUFFIXES

PNG_SIGNATURE_BYTES = 8
CODESTREAM = b"\xff\x4f\xff\x51"  # JPEG 2000's; the first component's depth is 42 bytes on


def is_deep(path: Path, image: ImageFile.ImageFile) -> bool:
    """Whether its samples have more than 8 bits. Ask before it is loaded."""
    if image.format == "PPM":
        return _maxval(image) > 255
    if image.format == "JPEG2000":
        return _jpeg_2000_bits(path) > 8
    wide_samples = image.format in ("PNG", "TIFF") and any(";16" in str(tile.args) for tile in image.tile)
    return image.mode.startswith("I;16") or wide_samples


def stated_white(path: Path, image: ImageFile.ImageFile) -> int | None:
    """A deep file's white. A header that gives all 16 bits says nothing: programs write that whatever the sensor."""
    white = FULL
    if image.format == "PPM":
        white = _maxval(image)
    elif image.format == "JPEG2000":
        white = (1 << _jpeg_2000_bits(path)) - 1
    elif image.format == "PNG":
        white = (1 << _significant_bits(path)) - 1
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        most = max(image.tag_v2.get(ExifTags.Base.MaxSampleValue, (0,)))
        # Any other MaxSampleValue is just this picture's brightest pixel.
        white = most if most in WHITES[1:-1] else (1 << max(image.tag_v2[ExifTags.Base.BitsPerSample])) - 1
    return white if 255 < white < FULL else None


def has_more_frames(path: Path, image: ImageFile.ImageFile) -> bool:
    if image.format == "PPM":
        return _another_pnm_follows(path, image)
    if image.format == "MPO":
        return _has_frame_of_equal_size(path)
    return image.format != "PSD" and getattr(image, "is_animated", False)  # Pillow counts a PSD's layers as frames


def is_camera_raw(path: Path, image: ImageFile.ImageFile) -> bool:
    """Most raw files are TIFFs, of which Pillow would read the small preview."""
    return isinstance(image, TiffImagePlugin.TiffImageFile) and (
        path.suffix.lower() in CAMERA_RAW_SUFFIXES or ExifTags.Base.DNGVersion in image.tag_v2
    )


def _maxval(image: ImageFile.ImageFile) -> int:
    args = image.tile[0].args
    if isinstance(args, tuple) and image.mode != "F":
        return int(args[-1])
    return FULL if image.mode == "I" else 255


def _another_pnm_follows(path: Path, image: ImageFile.ImageFile) -> bool:
    """A stream of frames is written as one binary file after the other."""
    row_bytes = image.width * len(image.getbands()) * (2 if _maxval(image) > 255 else 1)
    with path.open("rb") as file:
        file.seek(image.tile[0].offset + image.height * (-(-image.width // 8) if image.mode == "1" else row_bytes))
        return bool(re.match(rb"\s*P[456]\s", file.read(8)))


def _has_frame_of_equal_size(path: Path) -> bool:
    """A camera's JPEG often carries a smaller preview or depth map as a further frame, which is no more cloth."""
    with Image.open(path, formats=["JPEG"]) as image:
        size = image.size
        for frame in range(1, getattr(image, "n_frames", 1)):
            try:
                image.seek(frame)
            except ValueError, SyntaxError:
                break  # editors drop the further frames and keep their list
            if image.size == size:
                return True
    return False


def _jpeg_2000_bits(path: Path) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (start := content.find(CODESTREAM)) < 0:
            raise EOFError
        return (content[start + 42] & 0x7F) + 1


def _significant_bits(path: Path) -> int:
    """The first value of a PNG's sBIT chunk, which Pillow skips."""
    with path.open("rb") as file:
        file.seek(PNG_SIGNATURE_BYTES)
        while (chunk := file.read(8))[4:] not in (b"IDAT", b""):
            if chunk[4:] == b"sBIT":
                return file.read(1)[0]
            file.seek(int.from_bytes(chunk[:4]) + 4, 1)
    return 16

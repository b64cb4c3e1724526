"""Image files as cloth. A file is known by its content, never by its name."""

import io
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Strip
from weftscan.errors import InputError

ARRAY = "array"  # what pixels that came from no file are called
FORMATS = ("PNG", "TIFF", "BMP", "JPEG")
SUFFIXES = {".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg"}
SIGNATURES = (b"\x89PNG", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\xff\xd8\xff")
LEAST_SIDE_PX = 128
MOST_SIDE_PX = 65_535
MOST_PIXELS = 150_000_000  # 1.7 m of the full web, and 600 MB while a colour file is decoded
SENSOR_BITS = (8, 12, 16)
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height

_STDERR = threading.Lock()


class NotAnImage(InputError):
    """A file of another kind, as opposed to a damaged image."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the decoders' own complaints off the terminal: libtiff writes straight to descriptor 2."""
    with _STDERR, Path(os.devnull).open("wb") as nowhere, warnings.catch_warnings(action="ignore"):
        sys.stderr.flush()
        saved = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The file with its header read and checked. Whatever then goes wrong in decoding it is an InputError."""
    too_large = InputError(f"{path}: too large; the limit is {MOST_PIXELS // 10**6} Mpx and {MOST_SIDE_PX} px a side")
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not an image file' if path.exists() else 'no such file or folder'}")
        with path.open("rb") as file, _quietly(), Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS or max(image.size) > MOST_SIDE_PX:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        with path.open("rb") as file:
            if file.read(4).startswith(SIGNATURES):
                raise InputError(f"{path}: the image is truncated or damaged, or its pixel format unusual") from None
        raise NotAnImage(f"{path}: not a PNG, TIFF, BMP or JPEG image") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "the image is truncated or damaged"
        raise InputError(f"{path}: {cause}") from None


def _eight_bits(deep: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Scale down from the depth that the data really uses, which a 16-bit file does not state."""
    values = deep.astype(np.uint16)
    bits = next(bits for bits in SENSOR_BITS if int(values.max()) < 1 << bits)
    levels = np.arange(1 << bits)
    # The top bits undo both usual ways of widening 8-bit data: shifting it, and stretching it to full scale.
    return (levels >> (bits - 8)).astype(np.uint8)[values]


def _deep_colour(path: Path, image: Image.Image) -> NDArray[np.generic] | None:
    """The samples of a 16-bit colour file, of which Pillow keeps only the top byte: too few for 12-bit data."""
    if not any(";16" in str(tile.args) for tile in getattr(image, "tile", ())) or image.format == "BMP":
        return None
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise ValueError
    return samples


def read_image(path: Path, least_side_px: int = 1) -> NDArray[np.uint8]:
    """A file's pixels in 8-bit grey, upright as a viewer shows them. Alpha is ignored."""
    with _opened(path) as image:
        _check_size(path, *image.size, least_side_px)
        if image.mode in ("RGB", "RGBA", "LA") and (samples := _deep_colour(path, image)) is not None:
            return np.array(Image.fromarray(_eight_bits(samples)).convert("L"))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("F", "I"):
            raise InputError(f"{path}: 32-bit or signed pixels are not supported; save it with 8 or 16 bits")
        return _eight_bits(np.asarray(image)) if image.mode.startswith("I") else np.array(image.convert("L"))


def _check_size(name: object, width: int, height: int, least_side_px: int) -> None:
    if min(width, height) < least_side_px:
        raise InputError(f"{name}: too small at {width} x {height} px; the least is {least_side_px} x {least_side_px}")


def _upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        _check_size(path, *image.size, LEAST_SIDE_PX)
        if image.format == "TIFF":
            if getattr(image, "n_frames", 1) > 1:
                raise InputError(f"{path}: a TIFF of several pages; save each page as a file in one folder")
            return image.size  # Pillow has turned it already
        # The base class reads the header alone; PNG's own method would decode the file to look behind the pixels.
        turned = Image.Image.getexif(image).get(0x0112) in QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def _is_image(path: Path) -> bool:
    """A damaged image is an error and not skipped, since its cloth would go missing unnoticed."""
    if path.name.startswith(".") or path.is_dir():
        return False
    named_so = path.suffix.lower() in SUFFIXES
    if not path.is_file():
        return named_so
    try:
        with _opened(path):
            return True
    except NotAnImage:
        return named_so
    except InputError:
        with path.open("rb") as file:
            return named_so or file.read(4).startswith(SIGNATURES)  # any text may begin with BMP's two letters


def image_files(folder: Path) -> list[Path]:
    """A folder's images in natural order, without hidden files and files of other kinds."""
    try:
        return natsorted(filter(_is_image, sorted(folder.iterdir())), key=lambda path: path.name, alg=ns.PATH | ns.IC)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None


def grey_of(array: np.ndarray) -> NDArray[np.uint8]:
    """An array of grey, RGB or RGBA pixels as 8-bit grey. Floats run to 1, or else to 255."""
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or pixels.dtype.kind not in "uif":
        raise InputError(f"{ARRAY} of {array.dtype} {array.shape}: expected numbers in rows, columns and perhaps RGB")
    _check_size(ARRAY, pixels.shape[1], len(pixels), LEAST_SIDE_PX)
    most = 255 if pixels.dtype.kind == "f" else 65535
    if not 0 <= pixels.min() <= pixels.max() <= most:
        raise InputError(f"{ARRAY}: its values must be from 0 to {most}")
    if pixels.dtype.kind == "f":
        pixels = np.rint(pixels * (255 if pixels.max() <= 1 else 1))
    return np.array(Image.fromarray(_eight_bits(pixels)).convert("L"))


class ImageSource:
    """An image, a folder of them or an array, as one camera's roll. Each picture is one strip, as wide as it comes."""

    def __init__(self, pictures: Path | np.ndarray, scale: Scale) -> None:
        self._readers: dict[str, Callable[[], NDArray[np.uint8]]]
        if isinstance(pictures, np.ndarray):
            pixels = grey_of(pictures)
            self._readers, sizes = {ARRAY: pixels.view}, [(pixels.shape[1], len(pixels))]
        else:
            files = image_files(pictures) if pictures.is_dir() else [pictures]
            if not files:
                raise InputError(f"{pictures}: the folder holds no PNG, TIFF, BMP or JPEG image")
            self._readers = {str(path): partial(read_image, path) for path in files}
            sizes = [_upright_size(path) for path in files]
        widths, heights = zip(*sizes, strict=True)
        self.calibration = Calibration(scale, (CameraCalibration(max(widths)),))
        self.lines: int = sum(heights)

    def strips(self) -> Iterator[Strip]:
        line = 0
        for name, read in self._readers.items():
            pixels = read()
            yield Strip(0, line, pixels, time.monotonic(), name, joins=False)
            line += len(pixels)


def encode_image(pixels: NDArray[np.uint8], kind: str = "PNG") -> bytes:
    """Grey or RGB pixels as PNG or JPEG. OpenCV takes a quarter of Pillow's time, and the keeper waits for it."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 85] if kind == "JPEG" else []
    return cv2.imencode(f".{kind.lower()}", pixels if pixels.ndim == 2 else pixels[..., ::-1], options)[1].tobytes()


def decode_image(content: bytes) -> NDArray[np.uint8]:
    """The reverse of `encode_image`."""
    return np.asarray(Image.open(io.BytesIO(content), formats=FORMATS))

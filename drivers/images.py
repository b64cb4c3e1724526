"""Image files as cloth. How a file is read depends on its content, never on its name."""

import io
import os
import struct
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from weftscan.drivers.image_depth import DeepPixels, Depth
from weftscan.drivers.image_formats import FORMATS, begins_as_image, named_as_image
from weftscan.drivers.image_headers import has_more_frames, is_camera_raw, is_deep, stated_white
from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Strip
from weftscan.errors import InputError

ARRAY = "array"  # what pixels that came from no file are called
LEAST_SIDE_PX = 128
MOST_SIDE_PX = 65_535
MOST_PIXELS = 150_000_000  # 1.7 m of the full web, and 600 MB while a colour file is decoded
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
# Pillow's decoders share no exception for a damaged file.
DECODING_ERRORS = (
    *(OSError, ValueError, SyntaxError, EOFError, TypeError, RuntimeError),
    *(LookupError, ArithmeticError, AssertionError, AttributeError, struct.error),
)

_STDERR = threading.Lock()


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
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """The file with its header read and checked. Whatever then goes wrong in decoding it is an InputError."""
    too_large = InputError(f"{path}: too large; the limit is {MOST_PIXELS // 10**6} Mpx and {MOST_SIDE_PX} px a side")
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not an image file' if path.exists() else 'no such file or folder'}")
        with path.open("rb") as file, _quietly(), Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS or max(image.size) > MOST_SIDE_PX:
                raise too_large
            if is_camera_raw(path, image):
                raise InputError(f"{path}: a camera's raw file; save it as PNG or TIFF")
            if has_more_frames(path, image):
                raise InputError(f"{path}: a {image.format} of several pages; save each page as a file in one folder")
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        if begins_as_image(path):
            raise InputError(f"{path}: the image is truncated or damaged, or its format unusual") from None
        raise InputError(f"{path}: not a PNG, TIFF, JPEG or other image that can be read") from None
    except DECODING_ERRORS as error:
        cause = getattr(error, "strerror", None) or "the image is truncated or damaged"
        raise InputError(f"{path}: {cause}") from None


def _upright(path: Path, image: Image.Image) -> Image.Image:
    if image.mode in ("F", "I"):
        raise InputError(f"{path}: 32-bit or signed pixels are not supported; save it with 8 or 16 bits")
    image.load()
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _deep_pixels(path: Path, image: ImageFile.ImageFile) -> DeepPixels:
    white = stated_white(path, image)
    if image.mode.startswith("I") and image.format not in ("PPM", "JPEG2000"):
        return DeepPixels(np.asarray(_upright(path, image), np.uint16), white)
    # Pillow keeps only the top byte of colour, which is too few for 12-bit data, and rescales these two formats.
    colours = cv2.IMREAD_GRAYSCALE if image.mode.startswith("I") else cv2.IMREAD_COLOR_RGB
    samples = cv2.imdecode(np.fromfile(path, np.uint8), colours | cv2.IMREAD_ANYDEPTH)
    if samples is None or samples.dtype != np.uint16:
        raise ValueError
    return DeepPixels(np.asarray(samples, np.uint16), white)


def _deep_pictures(files: list[Path]) -> Iterator[DeepPixels]:
    for path in files:
        with _opened(path) as image:
            picture = _deep_pixels(path, image) if is_deep(path, image) else None
        if picture:
            yield picture


def _grey(picture: DeepPixels, depth: Depth | None = None) -> NDArray[np.uint8]:
    """With no depth given, the picture is judged alone."""
    return np.array(Image.fromarray((depth or Depth([picture])).eight_bits(picture)).convert("L"))


def _read(path: Path, least_side_px: int, depth: Depth | None) -> NDArray[np.uint8]:
    with _opened(path) as image:
        _check_size(path, *image.size, least_side_px)
        if is_deep(path, image):
            return _grey(_deep_pixels(path, image), depth)
        return np.array(_upright(path, image).convert("L"))


def read_image(path: Path, least_side_px: int = 1) -> NDArray[np.uint8]:
    """A file's pixels in 8-bit grey, upright as a viewer shows them. Alpha is ignored."""
    return _read(path, least_side_px, None)


def _check_size(name: object, width: int, height: int, least_side_px: int) -> None:
    if min(width, height) < least_side_px:
        raise InputError(f"{name}: too small at {width} x {height} px; the least is {least_side_px} x {least_side_px}")


def _upright_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        _check_size(path, *image.size, LEAST_SIDE_PX)
        if image.format == "TIFF":
            return image.size  # Pillow has turned it already
        # The base class reads the header alone; PNG's own method would decode the file to look behind the pixels.
        turned = Image.Image.getexif(image).get(0x0112) in QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def _is_image(path: Path) -> bool:
    """A damaged image is an error and not skipped, since its cloth would go missing unnoticed."""
    if path.name.startswith(".") or path.is_dir():
        return False
    if named_as_image(path):
        return True
    return path.is_file() and (begins_as_image(path) or _decodes_as_cloth(path))


def _decodes_as_cloth(path: Path) -> bool:
    """Formats with little or no signature take many a text or table for their header, so a header is not enough."""
    try:
        with _opened(path) as image:
            _check_size(path, *image.size, LEAST_SIDE_PX)
            image.load()
    except InputError:
        return False
    return True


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
    return _grey(DeepPixels(pixels.astype(np.uint16)))


class ImageSource:
    """An image, a folder of them or an array, as one camera's roll. Each picture is one strip, as wide as it comes."""

    def __init__(self, pictures: Path | np.ndarray, scale: Scale) -> None:
        self._readers: dict[str, Callable[[], NDArray[np.uint8]]]
        self._files: list[Path] = []
        if isinstance(pictures, np.ndarray):
            pixels = grey_of(pictures)
            self._readers, sizes = {ARRAY: pixels.view}, [(pixels.shape[1], len(pixels))]
        else:
            self._files = files = image_files(pictures) if pictures.is_dir() else [pictures]
            if not files:
                raise InputError(f"{pictures}: the folder holds no image")
            self._readers = {str(path): partial(self._read_file, path) for path in files}
            sizes = [_upright_size(path) for path in files]
        widths, heights = zip(*sizes, strict=True)
        self.calibration = Calibration(scale, (CameraCalibration(max(widths)),))
        self.lines: int = sum(heights)

    @cached_property
    def _depth(self) -> Depth | None:
        """It takes a pass over a folder's deep files, so it waits until pixels are wanted."""
        return Depth(_deep_pictures(self._files)) if len(self._files) > 1 else None

    def _read_file(self, path: Path) -> NDArray[np.uint8]:
        return _read(path, LEAST_SIDE_PX, self._depth)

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
    return np.asarray(Image.open(io.BytesIO(content), formats=("PNG", "JPEG")))

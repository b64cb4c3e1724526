import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from weftscan.drivers.images import ImageSource, decode_image, encode_image, read_image
from weftscan.drivers.source import Scale
from weftscan.errors import InputError

SCALE = Scale(0.14, 0.14)
CLOTH = np.random.default_rng(1).integers(0, 256, (140, 200), dtype=np.uint8)
WIDENINGS = {
    "8 bits in 16": lambda grey: grey,
    "12 shifted": lambda grey: grey << 4,
    "12 stretched": lambda grey: np.rint(grey * (4095 / 255)),
    "16 shifted": lambda grey: grey << 8,
    "16 stretched": lambda grey: grey * 257,
}


def save(path, pixels=CLOTH, kind="PNG", **options):
    Image.fromarray(pixels).save(path, kind, **options)
    return path


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA"])
def test_lossless_files_give_the_same_grey_under_any_name(tmp_path, kind, mode):
    path = tmp_path / os.fsdecode("-布 [1] ".encode() + b"\xff.txt")
    Image.fromarray(CLOTH).convert(mode).save(path, kind)
    assert np.array_equal(read_image(path), CLOTH)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("widening", WIDENINGS)
def test_deep_files_give_the_pixels_they_were_made_from(tmp_path, suffix, channels, widening):
    deep = WIDENINGS[widening](CLOTH.astype(np.uint16)).astype(np.uint16)
    planes = [deep, deep, deep, np.full_like(deep, 65535)][:channels]
    cv2.imwrite(str(tmp_path / f"deep{suffix}"), np.dstack(planes))
    assert np.array_equal(read_image(tmp_path / f"deep{suffix}"), CLOTH)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_photo_is_turned_upright(tmp_path, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100} if kind == "JPEG" else {}
    source = ImageSource(save(tmp_path / "photo", kind=kind, exif=exif, **options), SCALE)
    (strip,) = source.strips()
    assert (source.lines, source.calibration.width_px) == (200, 140)
    assert np.abs(strip.pixels.astype(int) - np.rot90(CLOTH, -1)).max() <= 2


def test_a_folder_is_its_images_in_natural_order(tmp_path):
    for name in ("strip10.png", "strip2", "Strip1.PNG"):
        save(tmp_path / name)
    save(tmp_path / "strip3.bmp", CLOTH[:130, :150], "BMP")
    (tmp_path / "notes.txt").write_text("BMW seat cloth, as delivered on Monday")
    (tmp_path / "._strip2.png").write_bytes(b"\0\5\26\7")
    (tmp_path / "masks").mkdir()
    os.mkfifo(tmp_path / "pipe")
    source = ImageSource(tmp_path, SCALE)
    assert [(strip.file, strip.first_line) for strip in source.strips()] == [
        (str(tmp_path / name), line)
        for name, line in [("Strip1.PNG", 0), ("strip2", 140), ("strip3.bmp", 280), ("strip10.png", 410)]
    ]
    assert (source.lines, source.calibration.width_px) == (550, 200)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("JPEG", {}), ("BMP", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.97])
def test_a_truncated_file_is_refused_quietly_even_in_a_folder(tmp_path, capfd, kind, options, share):
    save(tmp_path / "a.png")
    path = save(tmp_path / f"b.{kind.lower()}", kind=kind, **options)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(InputError, match=f"{path}: .*truncated"):
        list(ImageSource(tmp_path, SCALE).strips())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_an_oversized_file_is_refused_from_its_header(tmp_path, capfd, side):
    content = bytearray(encode_image(CLOTH))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    with pytest.raises(InputError, match=r"huge\.png: too large"):
        ImageSource(tmp_path / "huge.png", SCALE)
    assert capfd.readouterr().err == ""


def test_other_faults_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "text.png").write_text("not a picture")
    (tmp_path / "empty").mkdir()
    save(tmp_path / "small.png", CLOTH[:127])
    save(tmp_path / "float.tif", CLOTH.astype(np.float32), "TIFF")
    save(tmp_path / "pages.tif", kind="TIFF", save_all=True, append_images=[Image.fromarray(CLOTH)])
    causes = {
        "text.png": "not a PNG",
        "empty": "the folder holds no",
        "small.png": "too small",
        "float.tif": "32-bit",
        "pages.tif": "a TIFF of several pages",
        "absent.png": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            list(ImageSource(tmp_path / name, SCALE).strips())


def test_stored_pictures_come_back_exactly():
    assert np.array_equal(decode_image(encode_image(CLOTH)), CLOTH)

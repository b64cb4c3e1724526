import os
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from weftscan.drivers.images import ImageSource, decode_image, encode_image, grey_of, image_files, read_image
from weftscan.drivers.source import Scale
from weftscan.errors import InputError

SCALE = Scale(0.14, 0.14)
CLOTH = np.random.default_rng(1).integers(0, 256, (140, 200), dtype=np.uint8)
WIDENINGS = {
    "8 bits in 16": lambda grey: grey,
    "10 shifted": lambda grey: grey << 2,
    "10 stretched": lambda grey: np.rint(grey * (1023 / 255)),
    "12 shifted": lambda grey: grey << 4,
    "12 stretched": lambda grey: np.rint(grey * (4095 / 255)),
    "14 shifted": lambda grey: grey << 6,
    "14 stretched": lambda grey: np.rint(grey * (16383 / 255)),
    "16 shifted": lambda grey: grey << 8,
    "16 stretched": lambda grey: grey * 257,
}


def save(path, pixels=CLOTH, kind="PNG", **options):
    Image.fromarray(pixels).save(path, kind, **options)
    return path


def sensed(grey, bits):
    """As a sensor of that depth gives it, with noise in the low bits."""
    noise = np.random.default_rng(2).integers(0, 1 << (bits - 8), grey.shape, np.uint16)
    return grey.astype(np.uint16) << (bits - 8) | noise


def pnm(samples, maxval):
    header = f"P{5 if samples.ndim == 2 else 6}\n# a camera\n{samples.shape[1]} {len(samples)}\n{maxval}\n"
    return header.encode() + samples.astype(">u2").tobytes()


def png_with_sbit(samples, bits):
    content, chunk = encode_image(samples), b"sBIT" + bytes([bits])
    return content[:33] + struct.pack(">I5sI", 1, chunk, zlib.crc32(chunk)) + content[33:]


def pictures(path):
    return np.array([strip.pixels for strip in ImageSource(path, SCALE).strips()])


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


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_photo_is_turned_upright(tmp_path, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100, "lossless": True}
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
    [(kind, {}) for kind in ("PNG", "JPEG", "BMP", "TIFF", "PPM", "GIF", "WEBP", "AVIF", "TGA")]
    + [("TIFF", {"compression": "tiff_lzw"})],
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


@pytest.mark.parametrize("suffix", [".pgm", ".webp", ".gif", ".jp2", ".j2k", ".avif", ".tga", ".pcx", ".sgi"])
def test_a_folder_holds_any_format_under_any_name(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", kind=None, lossless=True, quality=100)
    (tmp_path / "b.dat").write_bytes(path.read_bytes())
    assert np.array_equal(pictures(tmp_path), [CLOTH, CLOTH])


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "GIF", "WEBP", "JPEG2000", "AVIF"])
def test_a_truncated_image_is_an_error_under_any_name(tmp_path, kind):
    path = save(tmp_path / "frame", kind=kind)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"frame: .*truncated"):
        pictures(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.HEIC", b""),
        ("b", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
        ("b.cr3", b"?"),
        ("b.raw", CLOTH.tobytes()),
        ("b.nef", cv2.imencode(".tif", CLOTH)[1].tobytes()),
        ("b.eps", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 200 200\n%%EndComments\nshowpage\n"),
        ("b.pgm", pnm(sensed(CLOTH, 12), 4095)[:-100]),
        ("b.pgm", pnm(sensed(CLOTH, 12), 4095) * 2),
    ],
    ids=["heic", "unnamed heic", "cr3", "bare pixels", "raw with a preview", "eps", "short pgm", "stream of pgm"],
)
def test_an_image_that_cannot_be_read_is_never_skipped(tmp_path, name, content):
    save(tmp_path / "a.png")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"/{name}: "):
        pictures(tmp_path)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF", "MPO", "TIFF"])
def test_a_file_of_several_frames_is_refused(tmp_path, kind):
    path = save(tmp_path / "film", kind=kind, save_all=True, append_images=[Image.fromarray(~CLOTH)])
    for read in (lambda: pictures(tmp_path), lambda: read_image(path)):
        with pytest.raises(InputError, match="several pages"):
            read()


def test_a_photo_with_a_preview_is_one_frame(tmp_path):
    save(tmp_path / "a.jpg", kind="MPO", save_all=True, append_images=[Image.fromarray(CLOTH[::2, ::2])])
    assert pictures(tmp_path).shape == (1, *CLOTH.shape)


def test_other_files_are_not_taken_for_images(tmp_path):
    others = {
        "pallets.txt": b"P2 200 300 400 are the pallets of this lot\n",
        "shelf.txt": b"P5 130 140 12 rolls\n",
        "size.txt": b"width 4096\nheight 256\npixel n8\n\x0c",
        "camera.txt": b"Name: left\nImage size (x*y): 4096*256\n\x1a",
        "sizes.h": b"#define roll_width 200\n#define roll_height 200\nstatic char roll_bits[] = {};\n",
        "roll.json": b'{"lot": 7}',
        "Thumbs.db": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(4000),
        "counts.bin": struct.pack("<9H", 0, 3, 0, 0, 0, 0, 500, 500, 8) + bytes(100),
        "flags.bin": struct.pack("<9H", 0, 3, 0, 0, 0, 0, 2, 2, 8) + bytes(100),
        "log.h5": b"\x89HDF\r\n\x1a\n" + bytes(100),
        "label.ps": b"%!PS-Adobe-3.0\n%%BoundingBox: 0 0 200 200\n%%EndComments\nshowpage\n",
        "delivery.pdf": b"%PDF-1.7\n",
        "empty": b"",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    assert image_files(tmp_path) == []


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm", ".jp2"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_folder_has_one_depth_so_dark_frames_stay_dark(tmp_path, suffix, channels, bits):
    frames = [CLOTH // 32, CLOTH, CLOTH // 5]
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}{suffix}"), np.dstack([sensed(frame, bits)] * channels), options)
    save(tmp_path / "3.png")
    assert np.array_equal(pictures(tmp_path), [*frames, CLOTH])


@pytest.mark.parametrize(
    ("widening", "dimming"),
    [(name, 3) for name in WIDENINGS] + [(name, 9) for name in WIDENINGS if not name.startswith("10")],
)
def test_widened_cloth_gives_its_own_pixels_even_when_dim(widening, dimming):
    grey = CLOTH // dimming
    assert np.array_equal(grey_of(WIDENINGS[widening](grey.astype(np.uint16)).astype(np.uint16)), grey)


def test_dim_cloth_in_the_top_twelve_bits_is_not_taken_for_fourteen():
    assert np.array_equal(grey_of(sensed(CLOTH // 5, 12) << 4), CLOTH // 5)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("header", ["PGM", "PPM", "sBIT", "sBIT at the top", "MaxSampleValue"])
def test_a_header_settles_the_depth_of_dim_cloth(tmp_path, header, bits):
    dim, white, path = CLOTH // 5, (1 << bits) - 1, tmp_path / "a"
    samples = sensed(dim, bits)
    if header == "MaxSampleValue":
        save(path, samples, "TIFF", tiffinfo={281: white})
    elif header == "sBIT at the top":
        dim = CLOTH // 3
        path.write_bytes(png_with_sbit(sensed(dim, bits) << (16 - bits), bits))
    elif header == "sBIT":
        path.write_bytes(png_with_sbit(samples, bits))
    else:
        path.write_bytes(pnm(samples if header == "PGM" else np.dstack([samples] * 3), white))
    assert np.array_equal(read_image(path), dim)


def test_a_frame_that_states_no_depth_takes_that_of_its_neighbours(tmp_path):
    dim = CLOTH // 5
    (tmp_path / "a.pgm").write_bytes(pnm(sensed(dim, 12), 4095))
    save(tmp_path / "b.png", sensed(dim, 12))
    assert np.array_equal(pictures(tmp_path), [dim, dim])


def test_a_long_folder_takes_no_more_memory_than_a_short_one(tmp_path):
    samples, peaks = sensed(np.tile(CLOTH, (3, 3)), 12), []
    for count in (3, 40):
        for number in range(count):
            save(tmp_path / f"{number}.tif", samples, "TIFF")
        tracemalloc.start()
        assert sum(1 for _ in ImageSource(tmp_path, SCALE).strips()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2 * samples.nbytes

"""Sets of marked images, as they lie on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weftscan.drivers.images import image_files, read_image
from weftscan.errors import InputError, refusing
from weftscan.kernels.jit import U8

PARTS = ("teach", "test", "masks")


@dataclass(frozen=True)
class Fabric:
    name: str
    teach: Path | None  # the folder to teach from
    masks: dict[Path, Path | None]  # by test image


def fabric_folders(folder: Path) -> list[Path]:
    """The fabrics of a set. None if the folder is itself one fabric."""
    if (folder / "test").is_dir():
        return []
    with refusing(folder):
        visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        return [path for path in visible if any((path / part).is_dir() for part in PARTS)]


def open_fabric(folder: Path, masks: Path | None = None) -> Fabric:
    """From a folder that holds test/, or from the folder of test images itself."""
    images = folder / "test" if (folder / "test").is_dir() else folder
    if not (files := image_files(images)):
        raise InputError(f"{images}: it holds no images" + " and no test/ folder" * (images == folder))
    homes = (folder,) if images != folder else (folder, folder.absolute().parent)
    masks, teach = masks or _first_folder(homes, "masks"), _first_folder(homes, "teach")
    # Names match in any letter case, with or without `_mask`.
    by_name = {path.stem.casefold().removesuffix("_mask"): path for path in (image_files(masks) if masks else [])}
    pairs = {path: by_name.pop(path.stem.casefold(), None) for path in files}
    if by_name:
        raise InputError(f"{next(iter(by_name.values()))}: {images} has no image of that name")
    return Fabric(folder.resolve().name, teach, pairs)


def _first_folder(homes: tuple[Path, ...], name: str) -> Path | None:
    return next((home / name for home in homes if (home / name).is_dir()), None)


def read_mask(file: Path | None, shape: tuple[int, ...]) -> U8:
    """1 on the defects."""
    if file is None:
        return np.zeros(shape, np.uint8)
    mask = read_image(file)
    if mask.shape != shape:
        raise InputError(f"{file}: it is {mask.shape[1]} x {len(mask)} px, but its image is {shape[1]} x {shape[0]}")
    marked = mask > mask.max() // 2  # tools save 0 and 1, or 0 and 255
    if marked.mean() > 0.9:
        raise InputError(f"{file}: nearly all of it is marked; defects must be white on black")
    return np.asarray(marked, np.uint8)

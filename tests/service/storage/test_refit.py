"""Styles of format 1, as release 0.1.0 stored them."""

import tarfile
from pathlib import Path

import numpy as np
import pytest

from weftscan.service.storage import styles as module
from weftscan.service.storage.styles import Styles
from weftscan.service.teaching import refit
from weftscan.service.versions import pack, unpacking


@pytest.fixture
def stored(tmp_path):
    """The file of the style's newest version."""
    with tarfile.open(Path(__file__).parents[2] / "released" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [member for member in archive if "data/styles" in member.name], filter="data")
    return max((tmp_path / "data/styles/twill").glob("*.npz"))


def load(stored):
    return Styles(stored.parents[2]).load("twill")


def test_it_is_refitted_once_and_its_own_file_is_left_alone(stored, monkeypatch):
    content, first = stored.read_bytes(), load(stored)
    assert stored.read_bytes() == content and len(list(stored.parent.glob("*.refit"))) == 1
    with unpacking(content, stored, "style") as (facts, arrays):
        assert facts["format"] == 1 and np.array_equal(first.sample, arrays["sample"])
    assert first.can_pass and first.width_mm is None

    monkeypatch.setattr(refit, "refit", lambda *_: pytest.fail("refitted again"))
    again = load(stored)
    assert (again.version, again.tails, again.look) == (int(stored.stem), first.tails, first.look)
    assert Styles(stored.parents[2]).newest("twill") == first.version


def test_a_file_that_was_replaced_is_refitted_with_its_own_settings(stored):
    load(stored)
    with unpacking(stored.read_bytes(), stored, "style") as (facts, arrays):
        stored.write_bytes(pack(facts | {"sensitivity": 1.7, "least_mm": 2.5}, {"sample": arrays["sample"]}))
    style = load(stored)
    assert (style.sensitivity, style.least_mm) == (1.7, 2.5)


def test_it_opens_from_a_folder_that_cannot_be_written(stored, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(module, "write_atomically", refuse)
    assert load(stored).can_pass
    assert not list(stored.parent.glob("*.refit"))


def test_a_damaged_refit_is_made_again(stored):
    first = load(stored)
    (kept,) = stored.parent.glob("*.refit")
    whole = kept.read_bytes()
    kept.write_bytes(whole[:100])
    assert load(stored).tails == first.tails
    assert len(kept.read_bytes()) == len(whole)

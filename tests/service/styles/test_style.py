from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.small_line import inspected, roll, style
from weftscan.errors import InputError
from weftscan.service.cli.styles import style_facts
from weftscan.service.storage.styles import Styles
from weftscan.service.styles import files as module
from weftscan.service.styles.files import style_from_bytes, style_to_bytes


def test_a_stored_style_finds_the_same_defects(tmp_path):
    styles, source = Styles(tmp_path), roll(0.6, defects=2, nuisance=0)
    styles.save(style())
    before, after = ([(d.box, d.score) for d in inspected(source, s)[0]] for s in (style(), styles.load("twill")))
    assert before == after and len(before) == 2


def test_saving_makes_a_new_version_and_leaves_the_old(tmp_path):
    styles = Styles(tmp_path)
    styles.save(replace(styles.save(style()), sensitivity=1.5))
    assert [(s.version, s.sensitivity) for s in (styles.load("twill", 1), styles.load("twill"))] == [(1, 1), (2, 1.5)]
    with pytest.raises(InputError, match="no version 3"):
        styles.load("twill", 3)


@pytest.mark.parametrize("name", ["../up", "..", "a/b*", "デニム 12", "=1+1", "100%25"])
def test_any_name_stays_inside_the_folder(tmp_path, name):
    styles = Styles(tmp_path / "data")
    styles.save(replace(style(), name=name))
    assert styles.names() == [name] and styles.load(name).name == name
    assert [path.parent.parent for path in tmp_path.rglob("*.npz")] == [tmp_path / "data" / "styles"]


@given(st.floats(0, 0.999), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(place, truncated):
    whole = style_to_bytes(style())
    at = int(place**6 * len(whole))  # mostly in the headers
    damaged = whole[:at] if truncated else whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]
    try:
        assert style_from_bytes(damaged).tails == style().tails
    except InputError as error:
        assert "damaged" in str(error)


def test_a_style_of_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(module, "FORMAT", module.FORMAT + 1)
        newer = style_to_bytes(style())
    with pytest.raises(InputError, match="newer"):
        style_from_bytes(newer)


def test_settings_that_would_hide_a_5_mm_hole_cannot_pass():
    assert style().can_pass
    assert not replace(style(), least_mm=6).can_pass and not replace(style(), sensitivity=0.01).can_pass


def test_a_damaged_newest_version_hides_no_style_and_can_be_taught_over(weftscan, tmp_path):
    styles = Styles(tmp_path)
    for name in ("other", "twill", "twill"):
        styles.save(replace(style(), name=name, least_mm=3))
    styles.path("twill", 2).write_bytes(styles.path("twill", 2).read_bytes()[:1000])
    with pytest.raises(InputError, match=r"2.npz: the file is damaged.*weftscan teach"):
        styles.load("twill")
    listing = weftscan("styles", "--data", tmp_path)
    assert "other" in listing.stdout and "twill" not in listing.stdout and "2.npz" in listing.stderr
    again = styles.save_taught(style())
    assert (again.version, again.least_mm, styles.newest_sound("twill", 3).version) == (3, 3, 1)


@given(st.data())
def test_a_style_with_any_header_byte_wrong_opens_or_is_refused(data):
    content = bytearray(style_to_bytes(replace(style(), sample=style().sample[:1, :8, :8])))
    content[data.draw(st.integers(-1500, 200))] ^= data.draw(st.integers(1, 255))
    try:
        assert style_from_bytes(bytes(content)).name == "twill"
    except InputError as error:
        assert "damaged" in str(error)


def test_a_list_of_styles_reads_no_pictures_and_no_detectors_states(tmp_path):
    styles = Styles(tmp_path)
    saved = styles.save(style())
    listed = styles.load_to_list(saved.name)
    assert (style_facts(listed), listed.sample.size, listed.states) == (style_facts(saved), 0, {})

import json
import shutil
from dataclasses import replace

import pytest

from benchmarks.patterns import write_set
from weftscan.errors import InputError
from weftscan.service import api
from weftscan.service.evaluation.evaluate import Options, judge_fabric
from weftscan.service.evaluation.marked import open_fabric
from weftscan.service.evaluation.summary import summarise


@pytest.fixture(scope="module")
def cloth(tmp_path_factory):
    """A marked fabric, a clean one with no masks/, and one with no teach/."""
    folder = tmp_path_factory.mktemp("set")
    write_set(folder / "box", "box", boldness=2, each=2)
    shutil.copytree(folder / "box/teach", folder / "clean/teach")
    shutil.copytree(folder / "box/teach", folder / "clean/test")
    for part in ("test", "masks"):
        (folder / "lone" / part).mkdir(parents=True)
        shutil.copy(folder / "box" / part / "hole-7.png", folder / "lone" / part)
    return folder


@pytest.fixture(scope="module")
def rows(weftscan, cloth, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    done = weftscan("evaluate", cloth, "--json", "--data", data)
    assert not list(data.iterdir())
    return {row["fabric"]: row for row in map(json.loads, done.stdout.splitlines())}


def test_a_set_has_a_row_for_each_fabric_and_a_total(rows):
    assert [(name, row["images"], row["defects"], row["clean"]) for name, row in rows.items()] == [
        ("box", 10, 10, 0),
        ("clean", 5, 0, 5),
        ("lone", 1, 1, 0),
        (None, 16, 11, 5),
    ]
    assert rows["box"]["units"] == 10 * 10 * 10 and rows["box"]["found"] >= 7
    assert rows[None]["ranked"] == rows["box"]["ranked"] + rows["lone"]["ranked"]


def test_the_false_rate_is_that_of_the_clean_images(rows):
    clean, length_m = rows["clean"], 5 * 256 * 0.14e-3
    assert rows["box"]["false_per_100m"] is None and (clean["false_per_100m"], clean["clean_width_mm"]) == (0, 35.8)
    assert clean["false_per_100m_interval"] == pytest.approx([0, 368.9 / length_m], rel=0.01)
    assert clean["false_per_100m2_interval"] == pytest.approx([0, 368.9 / length_m / 0.0358], rel=0.01)


@pytest.mark.parametrize("method", ["RCCR as published", "McDerf as published"])
def test_the_papers_beat_calling_everything_good_on_a_pattern(rows, method):
    methods = rows["box"]["methods"]
    assert methods[method]["success"] > methods["all good"]["success"] and methods[method]["recall"] > 0.3


def test_harmless_entries_are_ignored(cloth, monkeypatch):
    def excusing(*arguments, inspect=api.inspect, **settings):
        roll = inspect(*arguments, **settings)
        return roll.model_copy(update={"defects": [e.model_copy(update={"harmless": True}) for e in roll.defects]})

    fabric = replace(open_fabric(cloth / "lone"), teach=cloth / "box/teach")
    style = api.teach(sorted(fabric.teach.iterdir()))
    assert summarise([list(judge_fabric(fabric, style, Options(papers=False)))])["found"] == 1
    monkeypatch.setattr(api, "inspect", excusing)
    summary = summarise([list(judge_fabric(fabric, style, Options(papers=False)))])
    assert (summary["found"], summary["ranked"], summary["methods"]["weftscan"]["recall"]) == (0, 0, 0)


def test_the_text_states_the_width_and_the_interval(weftscan, cloth):
    text = weftscan("evaluate", cloth / "clean", "--no-papers").stdout
    assert "0 on 5" in text and "0.0 (95%: 0.0 to 2,0" in text and "100 m of cloth 35.8 mm wide" in text


def test_a_folder_without_images_or_with_a_stray_mask_is_refused(cloth, tmp_path):
    with pytest.raises(InputError, match="no images and no test/ folder"):
        open_fabric(tmp_path)
    with pytest.raises(InputError, match="has no image of that name"):
        open_fabric(cloth / "lone", cloth / "box/masks")

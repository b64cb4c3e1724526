import csv
import io
import json
import sqlite3
import subprocess
from dataclasses import replace

import pytest

from weftscan.errors import InputError
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.defect_list import read_defect_list
from weftscan.service.grading.grade import grade, grade_list
from weftscan.service.grading.rules import IMPERIAL, METRIC, Rules
from weftscan.service.model import Box, Gap, Metre
from weftscan.service.reports import fonts
from weftscan.service.reports.certificates import FORMATS, document, issue
from weftscan.service.storage.documents import revisions
from weftscan.service.storage.metres import put_metres
from weftscan.service.storage.review import review
from weftscan.service.storage.store import NotFound
from weftscan.service.storage.writer import RollWriter


def test_the_record_gives_positions_from_both_ends_and_the_left_edge(loom, store):
    gap = Gap(Box(0, 7000, 500, 10), "lost strip")
    roll_id = loom.roll(store, loom.defect(1, 3000, lines=100), gaps=[gap], number="R-1", lot="7")
    record = json.loads(document(store, roll_id, "json"))
    expected = {"position_m": 3, "from_end_m": 16.9, "from_left_edge_mm": 655, "points": 2}
    assert record["defects"][0].items() >= expected.items()
    assert (record["inspection"]["version"], record["rules"]["limit"], len(record["widths"])) == (3, 24, 20)
    html = document(store, roll_id, "html").decode()
    assert all(words in html for words in ("lost strip", "hole 1.2 mm", "16.900", "revision 1"))
    assert html.count('src="data:image') == html.count("src=") == 3


def test_a_revision_never_changes_and_a_review_makes_the_next(loom, store):
    roll_id = loom.roll(store, loom.defect(1, 3000))
    first = [document(store, roll_id, kind) for kind in FORMATS]
    review(store, roll_id, 1, "dismissed")
    review(store, roll_id, 1, None)
    assert issue(store, roll_id) == 1
    review(store, roll_id, 1, "dismissed")
    store.db.execute("DELETE FROM pictures")
    assert [each.current for each in revisions(store, roll_id)] == [False]
    assert issue(store, roll_id) == issue(store, roll_id) == 2
    assert [(each.points_per_100, each.current) for each in revisions(store, roll_id)] == [(3.33, False), (0, True)]
    assert [document(store, roll_id, kind, 1) for kind in FORMATS] == first
    with pytest.raises(sqlite3.IntegrityError, match="never change"):
        store.db.execute("UPDATE documents SET content = ''")
    with pytest.raises(NotFound):
        document(store, roll_id, "pdf", 3)


@pytest.mark.parametrize("metres", [0, 5])
def test_an_open_roll_gets_a_draft_that_does_not_pass(loom, store, metres):
    writer = RollWriter.start(store, loom.style)
    writer.stage(loom.band(0, lines=metres * 1000))
    writer.commit()
    assert b"Draft, not a certificate" in document(store, writer.roll_id, "html")
    assert document(store, writer.roll_id, "pdf").startswith(b"%PDF")
    assert json.loads(document(store, writer.roll_id, "json"))["grade"]["verdict"] == "incomplete"
    assert revisions(store, writer.roll_id) == []
    with pytest.raises(InputError, match="has not ended"):
        issue(store, writer.roll_id)


@pytest.mark.parametrize(
    "rules", [METRIC, IMPERIAL, Rules("glass", "major-minor", limit=5, minor_limit=9, classes={"spot": "minor"})]
)
def test_the_csv_grades_as_the_roll_did(loom, store, tmp_path, rules):
    defects = [loom.defect(n, 1700 * n, lines=19 * n * n, name="hole" if n % 3 else "spot") for n in range(1, 10)]
    roll_id = loom.roll(store, *defects, rules=rules)
    review(store, roll_id, 2, "dismissed")
    (tmp_path / "roll.csv").write_bytes(document(store, roll_id, "csv"))
    marks = read_defect_list(tmp_path / "roll.csv", rules.units, 30).marks
    assert len(marks) == 8
    assert grade(marks, measure(store.roll(roll_id)), rules) == store.regrade(roll_id)


def test_names_stay_text(loom, store):
    style = replace(loom.style, name="@poplin")
    roll_id = loom.roll(store, loom.defect(1, 100, name="<b>x</b>"), number='=1+1,"<script>', lot="-2", style=style)
    (row,) = csv.DictReader(io.StringIO(document(store, roll_id, "csv").decode("utf-8-sig")))
    assert (row["roll"], row["lot"], row["style"]) == ("'=1+1,\"<script>", "'-2", "'@poplin")
    html = document(store, roll_id, "html").decode()
    assert "<script" not in html and "<b>" not in html and "&lt;b&gt;x" in html


def pdf_text(store, roll_id):
    done = subprocess.run(
        ["pdftotext", "-", "-"], input=document(store, roll_id, "pdf"), capture_output=True, check=True
    )
    return done.stdout.decode()


@pytest.mark.system
def test_the_pdf_shows_names_in_any_script(loom, store):
    names = ["Дыра", "破洞", "구멍", "छेद", "ثقب", "τρύπα", "=SUM(A1)", "lỗ thủng"]
    text = pdf_text(store, loom.roll(store, *(loom.defect(n, n * 900, name=name) for n, name in enumerate(names, 1))))
    assert [name for name in names if name.replace(" ", "") not in text.replace(" ", "")] == []


@pytest.mark.system
def test_without_fonts_the_pdf_spells_characters_out(loom, store, monkeypatch):
    monkeypatch.setattr(fonts, "_font_for", lambda _: None)
    assert "<U+5E03>-1" in pdf_text(store, loom.roll(store, number="布-1"))


@pytest.mark.parametrize("fault", ["gap", "shading", "holes"])
def test_a_roll_that_did_not_pass_does_not_pass_by_way_of_its_csv(loom, store, tmp_path, fault):
    holes = [loom.defect(n, 2000 * n, name="hole") for n in range(1, 9)] * (fault == "holes")
    roll_id = loom.roll(store, *holes, gaps=[Gap(Box(0, 5000, 1600, 900), "blurred")] * (fault == "gap"))
    shade = (0.8 if fault == "shading" else 1, 1, 1)
    put_metres(store.db, roll_id, [Metre(start, shade=shade, shade_graded=True) for start in range(20)])
    (tmp_path / "roll.csv").write_bytes(document(store, roll_id, "csv"))
    marks, doubts = read_defect_list(tmp_path / "roll.csv", "metric", 20)
    lenient = grade_list(marks, 20, 1500, replace(METRIC, limit=1000)).with_doubts(doubts)
    assert lenient.verdict == ("pass" if fault == "holes" else "incomplete")
    assert {"gap": "not inspected", "shading": "side to side", "holes": ""}[fault] in "".join(lenient.reasons)


@pytest.mark.system
def test_no_word_of_a_user_is_replaced_in_a_pdf(loom, store):
    assert "**7** {nb}" in pdf_text(store, loom.roll(store, metres=2, lot="**7** {nb}"))

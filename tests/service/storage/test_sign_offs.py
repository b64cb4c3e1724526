import csv
import io
import time
from datetime import datetime

import pytest

from weftscan.errors import Conflict, InputError
from weftscan.service.grading.defect_list import read_defect_list
from weftscan.service.model import Box, Gap
from weftscan.service.reports.certificate_data import full_record
from weftscan.service.reports.render import render
from weftscan.service.reports.sheet import Sheet
from weftscan.service.storage.review import review
from weftscan.service.storage.sign_offs import close_gaps, sign_overrides
from weftscan.service.storage.store import NotFound

RESTART = Gap(Box(0, 5000, 1600, 0), "service stopped", length_known=False)
BLIND = Gap(Box(0, 20_000, 1600, 2000), "dark")


def record(store, roll_id):
    return full_record(store, roll_id, 1, time.time())


def csv_rows(store, roll_id):
    content = render(store, record(store, roll_id), ["csv"])["csv"]
    return content, list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_a_restart_spoils_a_roll_only_until_somebody_answers_for_it(store, loom):
    roll_id = loom.roll(store, gaps=[RESTART])
    with pytest.raises(InputError, match="name"):
        close_gaps(store, roll_id, [1], "inspected by hand", " ")
    with pytest.raises(NotFound):
        close_gaps(store, roll_id, [1, 2], "inspected by hand", "QC")
    with pytest.raises(Conflict):
        close_gaps(store, roll_id, [1], "inspected by hand", "QC", seen_ends_m=[4.0])
    assert store.regrade(roll_id).verdict == "incomplete"
    close_gaps(store, roll_id, [1], "inspected by hand", "<QC>", "on the table")
    closed, certificate = store.header(roll_id), record(store, roll_id)
    signed = certificate.gaps[0].closure
    assert (closed.verdict, signed.name) == ("pass", "<QC>")
    assert datetime.fromisoformat(signed.time).timestamp() == pytest.approx(time.time(), abs=600)
    assert (
        f"1 gap inspected by hand (&lt;QC&gt;, {signed.time[:10]}"
        in render(store, certificate, ["html"])["html"].decode()
    )
    assert csv_rows(store, roll_id)[1][0]["signed"].startswith("<QC>, ")
    close_gaps(store, roll_id, [1], "inspected by hand", "<QC>", "on the table")
    assert store.header(roll_id) == closed
    close_gaps(store, roll_id, [1], None)
    assert store.header(roll_id).verdict == "incomplete"


def test_cloth_that_is_cut_out_takes_its_defects_and_leaves_a_seam(store, loom):
    roll_id = loom.roll(store, loom.defect(1, 100), loom.defect(2, 21_000), metres=42, gaps=[BLIND])
    close_gaps(store, roll_id, [1], "inspected by hand", "QC")
    by_hand = record(store, roll_id)
    assert (by_hand.grade.points, by_hand.grade.points_per_100, by_hand.by_hand_m) == (2, round(200 / 63, 2), 2)
    close_gaps(store, roll_id, [1], "cut out", "QC")
    cut = record(store, roll_id)
    assert (cut.grade.verdict, cut.grade.points_per_100, cut.grade.seams, cut.cut_out_m) == ("pass", 1.67, 1, 2)
    assert [defect.excused for defect in cut.defects] == [None, "cut out"]
    assert [(piece.start_m, piece.end_m) for piece in cut.pieces] == [(0, 20), (22, 42)]


def test_only_dismissals_that_turn_the_verdict_are_on_the_certificate(store, loom):
    holes = [loom.defect(number, 1000 * number, width=40, name="hole") for number in (1, 2, 3)]
    roll_id = loom.roll(store, *holes)
    review(store, roll_id, 1, "dismissed", reviewer="Day QC")
    assert (store.header(roll_id).verdict, record(store, roll_id).overrides) == ("fail", [])
    review(store, roll_id, 2, "confirmed", "spot")
    assert store.header(roll_id).verdict == "pass"
    assert "no name given" in Sheet(record(store, roll_id)).statements()[0]
    sign_overrides(store, roll_id, "Night QC")
    overrides = record(store, roll_id).overrides
    assert [(each.defect, each.name, bool(each.time)) for each in overrides] == [
        (1, "Day QC", True),
        (2, "Night QC", True),
    ]
    passing = loom.roll(store, holes[0])
    review(store, passing, 1, "dismissed")
    assert record(store, passing).overrides == []


def test_a_clean_rolls_csv_names_it_and_is_read_back(store, loom, tmp_path):
    content, (row,) = csv_rows(store, loom.roll(store, number="R-1"))
    assert (row["roll"], row["verdict"], row["quality"], row["position"]) == ("R-1", "pass", "first", "")
    (tmp_path / "clean.csv").write_bytes(content)
    assert read_defect_list(tmp_path / "clean.csv", "metric", 20).marks == []

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.service.grading.rules import METRIC
from weftscan.service.model import Metre
from weftscan.service.reports.lot import report_lot
from weftscan.service.reports.lot_sheet import lot_document, lot_text
from weftscan.service.reports.shade_groups import Shaded, group_by_shade
from weftscan.service.storage.lots import Selection, known_lots
from weftscan.service.storage.metres import put_metres
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.store import NotFound

RULES = replace(METRIC, lot_limit=10)


@pytest.fixture
def weave(store, loom):
    def weave(number, points, metres=20, lot="7"):
        defects = [loom.defect(each + 1, 1000 * each, picture=False) for each in range(points)]
        return loom.roll(store, *defects, metres=metres, number=number, lot=lot, rules=RULES)

    return weave


def test_the_mean_is_weighted_by_area_and_has_a_limit_of_its_own(store, weave):
    weave("A", 7), weave("B", 3, metres=40), weave("other", 15, lot="8")
    report = report_lot(store, Selection("7"))
    assert [roll.grade.verdict for roll in report.rolls] == ["pass", "pass"]
    assert (report.verdict, report.reasons) == ("fail", ["the mean of 11.11 points per 100 m² is over the limit of 10"])
    assert report_lot(store, Selection("7"), limit=12).verdict == "pass"
    weave("A", 1)
    again = report_lot(store, Selection("7"))
    assert (again.verdict, again.means[0].points, again.quality_m["first"]) == ("pass", 4, 60)
    assert [(each.name, each.rolls) for each in known_lots(store, "lot")] == [("7", 2), ("8", 1)]
    with pytest.raises(NotFound):
        report_lot(store, Selection("9"))


def test_a_shipment_cannot_pass_with_a_roll_missing_or_failed(store, weave):
    Orders(store).take(b"roll,shipment\n=A,S1\n<b>,S1")
    weave("=A", 0, metres=90)
    report = report_lot(store, Selection(shipment="s1"))
    assert (report.verdict, report.missing) == ("incomplete", ["<b>"])
    assert b"&lt;b&gt;" in lot_document(report, "html")[1]
    assert b"\n'=A," in lot_document(report, "csv")[1]
    weave("<b>", 8)
    assert report_lot(store, Selection(shipment="S1")).reasons == ["1 roll not of first quality: <b>"]


def test_a_shade_group_ends_at_a_gap_and_holds_one_style():
    rolls = [Shaded(shade, index, "twill") for index, shade in enumerate((1.0, 0.97, 1.005, 0.995))]
    groups = group_by_shade([*rolls, Shaded(1.0, 4, "voile")], 3)
    assert [(group.name, group.rolls) for group in groups] == [("A", [1]), ("B", [3, 0, 2]), ("C", [4])]


@given(st.lists(st.floats(0.5, 1.5), max_size=40))
def test_every_roll_is_in_one_group_no_wider_than_the_step(shades):
    groups = group_by_shade((Shaded(shade, index, "twill") for index, shade in enumerate(shades)), 2)
    assert sorted(each for group in groups for each in group.rolls) == list(range(len(shades)))
    assert all(max(own) - min(own) <= 0.02001 for own in ([shades[each] for each in g.rolls] for g in groups))
    assert len({group.name for group in groups}) == len(groups)


def test_stored_rolls_are_listed_by_their_shade(store, weave):
    for number, shade in (("light", 1.05), ("dark", 0.96), ("lighter", 1.06), ("unmeasured", None)):
        metres = [Metre(start, shade=(shade,) * 3, shade_graded=True) for start in range(20) if shade]
        put_metres(store.db, weave(number, 0), metres)
    report = report_lot(store, Selection("7"))
    assert [(roll.shade, roll.shade_group) for roll in report.rolls] == [
        (1.05, "B"),
        (0.96, "A"),
        (1.06, "B"),
        (None, None),
    ]
    assert "105.0% to 106.0%" in lot_text(report)
    assert len(report_lot(store, Selection("7"), shade_step=10).shades) == 1


def test_a_roll_that_ran_before_the_import_does_not_slip_out_of_its_order(store, weave):
    (store.data / "rules").mkdir()
    (store.data / "rules" / "acme.toml").write_text("limit = 1")
    early, orders = weave("early", 3), Orders(store)
    orders.take(b"roll,order,customer,shipment\nearly,SO-1,Acme,S1\nlate,SO-1,Acme,S1")
    with pytest.raises(NotFound, match="such as early"):
        report_lot(store, Selection(order="SO-1"))
    orders.assign(weave("late", 0), {"order": "SO-1"})
    for chosen in (Selection(order="SO-1"), Selection(shipment="S1")):
        assert report_lot(store, chosen).reasons == ["1 roll inspected without the listed lot or order: early"]
    orders.assign(early, {"order": "SO-1"})
    assert report_lot(store, Selection(order="SO-1")).verdict == "fail"

import json

import pytest

from weftscan.service.model import Box, Gap
from weftscan.service.storage.review import review


@pytest.mark.system
def test_from_the_order_list_to_the_lot_and_quality_reports(weftscan, store, loom, tmp_path):
    def run(*words, code=0):
        done = weftscan(*words, "--data", store.data, code=code)
        return done.stderr if code else done.stdout

    marks = [loom.defect(turn + 1, 500 * turn) for turn in range(5)]
    restart = Gap(Box(0, 5000, 1600, 0), "service stopped", length_known=False)
    roll_id = loom.roll(store, *marks, loom.defect(9, 9000, width=40, name="hole"), number="R-1", gaps=[restart])
    (orders := tmp_path / "orders.csv").write_text("roll;order;customer\nR-1;SO-1;Acme")
    (rollers := tmp_path / "rollers.csv").write_text("roller,circumference_mm\nGuide,502")
    assert "1 order and 1 roll" in run("orders", "import", orders)
    assert "rollers.csv: no header" in run("orders", "import", rollers, code=2)
    assert "customer Acme" in run("orders", "assign", "R-1", "--order", "SO-1", "--loom", "4")
    assert json.loads(run("orders", "list", "--json"))["run"] == 1
    assert "name" in run("gaps", "R-1", 1, "--by-hand", code=2)
    assert "Grade: fail" in run("gaps", "R-1", 1, "--by-hand", "--name", "Day QC")
    review(store, roll_id, 9, "dismissed")
    assert "Defect 9: hole dismissed (Night QC, " in run("sign", "R-1", "--name", "Night QC")
    assert "Order SO-1: pass" in run("lot", "--order", "SO-1", "--out", tmp_path / "lot.pdf")
    assert (tmp_path / "lot.pdf").read_bytes().startswith(b"%PDF")
    assert "Guide" in run("rollers", rollers)
    assert "Guide" in run("quality")
    assert "loom,4,1,30.0,5,16.67,5," in run("quality", "--by", "loom", "--csv", "--since", "2020-01-01")

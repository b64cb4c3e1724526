import pytest

from weftscan.errors import InputError
from weftscan.service.grading.defect_list import read_defect_list
from weftscan.service.grading.marks import Mark

HEADER = "position,length,width,class\n"


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    return read_defect_list(tmp_path / "list.csv", "metric", 100, **options).marks


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "12.5,1200,3,slub",
        "\ufeffRoll 7\r\n\r\nClass;Width (mm);Length;Position [m];Note\r\nslub;3;1.200;12,5;x\r\n;;;;\r\n",
        HEADER + '"12.5", "1,200", 3 mm, slub ,\n\n',
        "sep=\t\rposition\tlength\twidth\tclass\r12.5\t1\xa0200\t3E0\tslub\r",
    ],
)
def test_spreadsheets_dialects_read_alike(tmp_path, text):
    assert read(tmp_path, text) == [Mark(12.5, 1200, 3, "slub")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("position,length,class\n1,2,x", "no header"),
        ("position (yd),length,width,class", "position is in yd"),
        ("position,length,width,class,width", "named twice"),
        (HEADER + "1,,3,slub", "line 2: length"),
        (HEADER + "1,nan,3,slub", "line 2: length"),
        (HEADER + "1,2 in,3,slub", "line 2: length"),
        (HEADER + "-1,2,3,slub", "line 2: position"),
        (HEADER + "101,2,3,slub", "past the roll's end"),
        (HEADER + "1,5,2,3,slub", "more cells"),
        (HEADER + '1,2,3,"slub\n4,5,6,hole', "quotation marks"),
        ("position;length;width;class\n1;1,200;3;slub", "two ways"),
        (f"roll,verdict,{HEADER}R-1,pass,1,2,3,slub\nR-2,fail,1,2,3,hole", "line 3: another roll"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"list\.csv: .*{cause}"):
        read(tmp_path, text)


def test_the_user_can_settle_the_decimal_mark(tmp_path):
    assert read(tmp_path, "position;length;width;class\n1;1,200;3;slub", decimal=",")[0].length_mm == 1.2


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(tmp_path, HEADER, "utf-16")


def test_a_list_that_states_other_units_is_refused(tmp_path):
    assert read(tmp_path, f"Units,{HEADER}Metric,1,2,3,slub") == [Mark(1, 2, 3, "slub")]
    with pytest.raises(InputError, match="line 2: its units are imperial"):
        read(tmp_path, f"Units,{HEADER}imperial,1,2,3,slub")


@pytest.mark.parametrize(("row", "column"), [("5,1e30,1,hole", "length"), ("5,1,9e99,slub", "width")])
def test_a_size_that_no_roll_has_is_refused(tmp_path, row, column):
    (tmp_path / "list.csv").write_text(f"position,length,width,class\n{row}\n")
    with pytest.raises(InputError, match=f"line 2: a {column} of"):
        read_defect_list(tmp_path / "list.csv", "metric", 100)

import pytest

from weftscan.service.grading.rollers import Roller, RollerTable, read_rollers


@pytest.mark.parametrize(
    "text",
    [
        "roller,circumference_mm,loom\nTake-up,628.3,4",
        "\ufeffOur rollers\r\n\r\nLoom;Name;Circumference (cm)\r\n4;Take-up;62,83\r\nTotal;;62,83",
        "Roller\tDiameter [in]\tLoom\nTake-up\t7.874 in\t4",
    ],
)
def test_the_table_as_people_save_it(text):
    assert read_rollers(text.encode()) == [Roller("Take-up", 628.3, "4")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("roller,circumference\nA,628", "give the unit"),
        ("roller,circumference_mm\nA,0.628", "line 2.*check the unit"),
        ("roller;circumference_mm\nA;1,256", "two ways"),
        ("roller,circumference_mm\n,628", "needs a name"),
        ("roller,size\nA,628", "no header"),
    ],
)
def test_what_is_uncertain_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_rollers(text.encode())


def test_a_period_names_the_rollers_that_the_roll_passed_nearest_first():
    table = RollerTable([Roller("a", 500), Roller("b", 505, "L1"), Roller("c", 504, "L2"), Roller("d", 520)])
    names = [[each.name for each in table.matching(*asked)] for asked in ((506, "l1"), (506, ""), (489, ""), (491, ""))]
    assert names == [["b", "a"], ["b", "c", "a"], [], ["a"]]

from dataclasses import replace

import pytest

from tests.keeper_bench import Bench
from tests.small_line import style
from weftscan.errors import Conflict, InputError
from weftscan.service.ipc.control import Order
from weftscan.service.storage.order_list import read_orders
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.store import NotFound
from weftscan.service.storage.styles import Styles
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

LIST = """roll,order,customer,style,lot,loom,shift,rules
007,SO-1,Müller,TWILL,L7,4,Night,Strict
008,SO-1,,twill,L8,5,,
,SO-2,Acme,denim,L9,,,
"""


@pytest.fixture
def orders(store):
    (store.data / "rules").mkdir()
    (store.data / "rules/strict.toml").write_text("limit = 2")
    (store.data / "rules/acme.toml").write_text("limit = 99")
    orders = Orders(store)
    orders.take(LIST.encode())
    return orders


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOpen orders\r\n\r\nSales Order No.;Piece;Buyer;Price\r\nSO-1;007;Müller;1,5\r\n;;;\r\nTotal;;;1,5",
        "Order,SO-1,Customer,Müller\nRoll,Order,Customer,\n007,SO-1,Müller,",
        'ORDER\tRoll #\tCustomer code\tCustomer name\nSO-1\t="007"\t17\tMu\u0308ller\0',
    ],
)
def test_the_list_as_erps_save_it(text):
    assert read_orders(text.encode(), []).rolls == [{"roll": "007", "order": "SO-1", "customer": "Müller"}]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("007,SO-3,,,,,,", "line 5: roll 007 has the order 'SO-3', but 'SO-1' in line 2"),
        ("009,SO-1,Other,,,,,", "line 5: order SO-1 has the customer"),
        ("1.2E+11,SO-1,,,,,,", "rounded the roll"),
        ("009,SO-3,,,,,,lax", "no rule set named 'lax'"),
        (",,Acme,,,,,", "neither a roll nor an order"),
        ("009,SO-3,Acme, Inc.,a,b,c,d,e", "more cells"),
    ],
)
def test_a_faulty_list_names_its_line_and_changes_nothing(orders, row, cause):
    with pytest.raises(ValueError, match=cause):
        orders.take((LIST.replace("L7", "new") + row).encode())
    assert orders.completed(Order("007")).lot == "L7"


def test_the_list_fills_in_what_is_left_out_or_overrules_a_form(orders):
    assert orders.completed(Order("008", lot="own")) == Order(
        "008", "twill", "own", order="SO-1", customer="Müller", loom="5"
    )
    assert orders.completed(Order("new", order="so-2")) == Order("new", "denim", "L9", order="SO-2", customer="Acme")
    form = Order("008", "denim", "L9", order="SO-2", customer="Acme", shift="Day")
    assert orders.over(form) == Order("008", "twill", "L8", order="SO-1", customer="Müller", loom="5", shift="Day")
    assert orders.over(replace(form, number="new")) == replace(form, number="new")


def test_a_later_list_updates_only_its_own_columns(orders):
    done = orders.take(b"roll,loom,price\n007,9,3")
    assert (done.orders, done.rolls, done.ignored) == (0, 1, ["price"])
    assert [getattr(orders.completed(Order("007")), key) for key in ("loom", "lot")] == ["9", "L7"]
    assert [(each.order, each.rules, each.listed) for each in orders.search()] == [
        ("SO-2", "acme", 0),
        ("SO-1", "strict", 2),
    ]
    orders.remove("so-1")
    assert orders.completed(Order("007")) == Order("007")
    with pytest.raises(NotFound):
        orders.remove("SO-1")


def test_a_stored_roll_changes_rules_only_with_its_order(orders, store, loom):
    roll_id = loom.roll(store, loom.defect(1, 100))

    def after(**changes):
        orders.assign(roll_id, changes)
        return store.header(roll_id).customer, store.roll(roll_id).rules.limit, store.regrade(roll_id).verdict

    assert after(order="SO-1") == ("Müller", 2, "fail")
    (store.data / "rules/strict.toml").write_text("limit = 50")
    assert after(loom="4") == ("Müller", 2, "fail")
    assert after(order="SO-2") == ("Acme", 99, "pass")
    assert after(order="", customer="") == ("", 24, "pass")


def test_a_scan_starts_the_listed_roll_under_its_orders_rules(orders, store):
    Styles(store.data).save(style())
    cloth = SimulatedRoll(RollSpec(length_m=0.3, cameras=1, camera_px=512, nuisance=0))
    bench = Bench(store.data, cloth)
    bench.queue.start(Order("007"))
    bench.run(0.1)
    bench.settle()
    bench.queue.start(Order("007"))
    with pytest.raises(Conflict, match="loom 4"):
        bench.queue.start(Order("007", loom="5"))
    roll = store.roll(store.find("007"))
    assert (roll.style.name, roll.lot, roll.rules.name) == ("twill", "L7", "strict")
    assert roll.origin() == {"order": "SO-1", "customer": "Müller", "loom": "4", "shift": "Night"}
    (store.data / "rules/strict.toml").write_text("limit = ")
    with pytest.raises(InputError, match=r"strict\.toml"):
        bench.queue.put(Order("008"))
    bench.line.close()

"""`weftscan sign`."""

from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, RollName
from weftscan.service.grading.grade import grade_roll
from weftscan.service.reports.build import report_overrides
from weftscan.service.reports.terminal import override_text, signature_text
from weftscan.service.storage.sign_offs import sign_overrides
from weftscan.service.storage.store import Store


def command(
    roll: RollName,
    name: Annotated[str | None, typer.Option(help="Who answers for those that have no name yet.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    with Store(data) as store:
        roll_id = store.find(roll)
        if name is not None:
            sign_overrides(store, roll_id, name)
        record = store.roll(roll_id)
    overrides = report_overrides(record, grade_roll(record))
    for each in overrides:
        text = f"Defect {each.defect}: {override_text(each)} ({signature_text(each.name, each.time)})"
        print(each.to_json() if as_json else text)
    if not overrides and not as_json:
        print("Its grade rests on no review")

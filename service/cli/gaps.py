"""`weftscan gaps`."""

from typing import Annotated

import typer

from weftscan.errors import InputError
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, RollName
from weftscan.service.grading.roll import Closed
from weftscan.service.reports.build import report_gap, report_grade
from weftscan.service.reports.terminal import gap_text, grade_text
from weftscan.service.storage.sign_offs import close_gaps
from weftscan.service.storage.store import Store


def command(
    roll: RollName,
    numbers: Annotated[list[int] | None, typer.Argument(metavar="[GAP]...", help="Their numbers in the list.")] = None,
    by_hand: Annotated[bool, typer.Option("--by-hand", help="A person has inspected that cloth.")] = False,
    cut_out: Annotated[bool, typer.Option("--cut-out", help="That length has been cut out of the roll.")] = False,
    reopen: Annotated[bool, typer.Option("--reopen", help="Take either back.")] = False,
    name: Annotated[str, typer.Option(help="Who answers for it. It goes on the certificate.")] = "",
    note: Annotated[str, typer.Option(help="Goes on the certificate too.")] = "",
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    if by_hand + cut_out + reopen != bool(numbers):
        raise InputError("give the gaps' numbers and one of --by-hand, --cut-out and --reopen, or neither")
    closed: Closed | None = "inspected by hand" if by_hand else "cut out" if cut_out else None
    with Store(data) as store:
        roll_id = store.find(roll)
        if numbers:
            close_gaps(store, roll_id, numbers, closed, name, note)
        record, grade = store.roll(roll_id, entries=False), store.regrade(roll_id)
    for number, gap in enumerate(record.gaps, 1):
        report = report_gap(gap, record)
        print(report.to_json() if as_json else f"Gap {number}: {gap_text(report)}")
    if not as_json:
        print(grade_text(report_grade(grade.in_state(record.state), record.rules)))

"""`weftscan cut`."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from weftscan.errors import InputError, refusing
from weftscan.files import write_atomically
from weftscan.service.cli.defect_lists import Limit, RuleOptions, UnitsName, read_list
from weftscan.service.cli.options import DEFAULT_DATA, Data, Decimal, Json
from weftscan.service.cutting.listed import listed_roll
from weftscan.service.cutting.plan import Planner
from weftscan.service.cutting.settings import CUT_OUT, CutSettings
from weftscan.service.reports.cut_plan import plan_text, report_plan
from weftscan.service.reports.rewinding import End, TableFormat, rewinding_table, send_to_plc, table_document
lazy from weftscan.service.reports import issuing
lazy from weftscan.service.reports.label import labels as draw_labels
lazy from weftscan.service.storage import cut_plans
lazy from weftscan.service.storage.store import Store


def command(
    source: Annotated[str, typer.Argument(metavar="ROLL|FILE.csv", help="A stored roll, or a list as for `grade`.")],
    least: Annotated[float | None, typer.Option(help="A piece's least length, in m or yd.")] = None,
    most: Annotated[float | None, typer.Option(help="Its greatest. With neither, the accepted plan is shown.")] = None,
    splices: Annotated[int, typer.Option(help="How many a piece may have.")] = 0,
    shortest_part: Annotated[float | None, typer.Option(help="Of a spliced piece. Default: by the rules.")] = None,
    cut_out: Annotated[str, typer.Option(help="Any of these words and of the classes, or none.")] = ",".join(CUT_OUT),
    margin: Annotated[float, typer.Option(help="Cloth to cut out on each side of those.")] = 0.0,
    step: Annotated[float, typer.Option(help="Cuts are planned at multiples of this.")] = 0.1,
    seconds: Annotated[bool, typer.Option(help="Cut what is left over into second-quality pieces.")] = True,
    at: Annotated[list[float] | None, typer.Option(help="Cut here, in place of the best. Once for each cut.")] = None,
    limit: Limit = None,
    rules: Annotated[str | None, typer.Option(help="A named rule set. Default: the roll's, or four-point.")] = None,
    length: Annotated[float | None, typer.Option(help="For a list: the roll's length, in m or yd.")] = None,
    width: Annotated[float | None, typer.Option(help="For a list: its usable width, in mm or in.")] = None,
    units: UnitsName = None,
    decimal: Decimal = None,
    accept: Annotated[bool, typer.Option("--accept", help="Issue the pieces as rolls of their own.")] = False,
    name: Annotated[str, typer.Option(help="Who accepts it.")] = "",
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Withdraw the accepted plan and its pieces.")] = False,
    labels: Annotated[Path | None, typer.Option(help="Write the issued pieces' labels to this .pdf file.")] = None,
    table: Annotated[Path | None, typer.Option(help="Write the rewinding table as .pdf, .csv or .json.")] = None,
    plc: Annotated[bool, typer.Option("--plc", help="Give the PLC the accepted plan's rewinding table.")] = False,
    begin_at: Annotated[End, typer.Option(help="The end of the roll at which rewinding begins.")] = "start",
    mend_from: Annotated[int, typer.Option(min=1, max=5, help="The least points to stop for; 5 for no defect.")] = 1,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    form = next((own for own in get_args(TableFormat) if table and table.suffix.lower() == f".{own}"), None)
    if table and not form:
        raise InputError(f"{table}: a rewinding table is .pdf, .csv or .json")
    if table and table.exists() and Path(source).exists() and table.samefile(source):
        raise InputError(f"{table}: that is the defect list; give the table another name")
    if labels and labels.suffix.lower() != ".pdf":
        raise InputError(f"{labels}: labels are .pdf")
    listed = Path(source).suffix.lower() == ".csv" or (length, width) != (None, None)
    settings, options = None, RuleOptions(rules, units, limit, data)
    if least is not None and most is not None:
        words = tuple(word for word in map(str.strip, cut_out.split(",")) if word.casefold() not in ("", "none"))
        settings = CutSettings(least, most, splices, shortest_part, words, margin, step, seconds)
    elif listed or accept or at or (least, most, limit, rules) != (None,) * 4:
        raise InputError("give a piece's --least and --most length")
    cuts = sorted(at) if at else None

    if listed and settings:
        if accept or withdraw or labels or plc:
            raise InputError(f"{source}: --accept, --withdraw, --labels and --plc need a stored roll")
        if length is None or width is None:
            raise InputError(f"{source}: give the roll's --length and --width")
        roll = listed_roll(*read_list(Path(source), length, width, options, decimal), Path(source).stem)
        planner = Planner(roll, settings)
        plan = report_plan(roll, planner.given(cuts) if cuts else planner.best())
    else:
        if settings and (withdraw or ((labels or plc) and not accept)):
            raise InputError("--withdraw, --labels and --plc act on the accepted plan; leave out --least and --most")
        with Store(data) as store:
            roll_id = store.find(source)
            if settings:
                proposal = issuing.Proposal(store, roll_id, settings, cuts, amend=options.rules)
                roll, plan = proposal.roll, proposal.accept(name) if accept else proposal.report
            else:
                roll, plan = store.roll(roll_id), issuing.accepted_plan(store, roll_id)
            if withdraw:
                cut_plans.withdraw(store, roll_id)
                print("{}" if as_json else "The plan and its pieces are withdrawn")
                return
            if plc:
                send_to_plc(store, plan, rewinding_table(roll, plan, begin_at, mend_from))
            if labels:
                _write(labels, draw_labels(store, [piece.id for piece in plan.pieces if piece.id], plan.roll)[1])
    if table and form:
        _write(table, table_document(rewinding_table(roll, plan, begin_at, mend_from), form)[1])
    print(plan.to_json() if as_json else plan_text(plan))


def _write(path: Path, content: bytes) -> None:
    with refusing(path):
        write_atomically(path, content)

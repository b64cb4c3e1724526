"""`weftscan cut`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import typer

from weftscan.errors import InputError
from weftscan.service.cli.defect_lists import Limit, RuleOptions, UnitsName, read_list
from weftscan.service.cli.options import DEFAULT_DATA, Data, Decimal, Json
from weftscan.service.cli.out_files import file_format, write_file
from weftscan.service.cutting.listed import listed_roll
from weftscan.service.cutting.plan import Planner
from weftscan.service.cutting.settings import CUT_OUT, CutSettings
from weftscan.service.reports.cut_plan import plan_text, report_plan
from weftscan.service.reports.rewinding import End, TableFormat, rewinding_table, send_to_plc, table_document
lazy from weftscan.service.reports import issuing
lazy from weftscan.service.reports.label import labels as draw_labels
lazy from weftscan.service.storage import cut_plans
lazy from weftscan.service.storage.store import Store

NO_LENGTHS = "give a piece's --least and --most length"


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
    accept: Annotated[bool, typer.Option("--accept", help="Issue the pieces. With no lengths, again.")] = False,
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

    form = file_format(table, get_args(TableFormat), "a rewinding table")
    file_format(labels, ("pdf",), "a file of labels")
    if table and table.exists() and Path(source).exists() and table.samefile(source):
        raise InputError(f"{table}: that is the defect list; give the table another name")
    listed = Path(source).suffix.lower() == ".csv" or (length, width) != (None, None)
    settings, options, amended = None, RuleOptions(rules, units, limit, data), (limit, rules) != (None, None)
    if least is not None and most is not None:
        words = tuple(word for word in map(str.strip, cut_out.split(",")) if word.casefold() not in ("", "none"))
        settings = CutSettings(least, most, splices, shortest_part, words, margin, step, seconds)
    elif listed or at or (least, most) != (None, None) or (amended and not accept):
        raise InputError(NO_LENGTHS)
    cuts = sorted(at) if at else None

    if listed and settings:
        if accept or withdraw or labels or plc:
            raise InputError(f"{source}: --accept, --withdraw, --labels and --plc need a stored roll")
        if length is None or width is None:
            raise InputError(f"{source}: give the roll's --length and --width")
        marks, doubts, length_m, width_mm, chosen = read_list(Path(source), length, width, options, decimal)
        roll = replace(listed_roll(marks, length_m, width_mm, chosen, Path(source).stem), doubts=doubts)
        planner = Planner(roll, settings)
        plan = report_plan(roll, planner.given(cuts) if cuts else planner.best())
    else:
        if accept and withdraw:
            raise InputError("give --accept or --withdraw, not both")
        if settings and (withdraw or ((labels or plc) and not accept)):
            raise InputError("--withdraw, --labels and --plc act on the accepted plan; leave out --least and --most")
        with Store(data) as store:
            roll_id = store.find(source)
            standing = store.header(roll_id).cut_plan
            if settings:
                proposal = issuing.Proposal(store, roll_id, settings, cuts, amend=options.rules)
                roll, plan = proposal.roll, proposal.accept(name) if accept else proposal.report
            elif accept and not standing:
                raise InputError(NO_LENGTHS)
            elif accept and (amended or standing == "stale"):
                proposal = issuing.propose_again(store, roll_id, options.rules)
                roll, plan = proposal.roll, proposal.accept(name)
            else:
                roll, plan = issuing.accepted_roll_and_plan(store, roll_id)
            if withdraw:
                cut_plans.withdraw(store, roll_id)
                print("{}" if as_json else "The plan and its pieces are withdrawn")
                return
            if plc:
                send_to_plc(store, plan, rewinding_table(roll, plan, begin_at, mend_from))
            if labels:
                write_file(labels, draw_labels(store, [piece.id for piece in plan.pieces if piece.id], plan.roll)[1])
    if table and form:
        write_file(table, table_document(rewinding_table(roll, plan, begin_at, mend_from), form)[1])
    print(plan.to_json() if as_json else plan_text(plan))

"""`weftscan lot`."""

from pathlib import Path
from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
from weftscan.service.cli.out_files import file_format, write_file
from weftscan.service.reports.certificates import FORMATS
from weftscan.service.reports.lot import report_lot
from weftscan.service.reports.lot_sheet import lot_document, lot_text
from weftscan.service.reports.shade_groups import SHADE_STEP_PERCENT
from weftscan.service.storage.lots import Selection
from weftscan.service.storage.store import Store


def command(
    lot: Annotated[str, typer.Argument(help="The lot, as its rolls carry it.")] = "",
    order: Annotated[str, typer.Option(help="The rolls of this order.")] = "",
    shipment: Annotated[str, typer.Option(help="The rolls that the order list puts in this shipment.")] = "",
    style: Annotated[str, typer.Option(help="Only those of this style.")] = "",
    roll: Annotated[list[str] | None, typer.Option(help="This roll. Give it once for each.")] = None,
    limit: Annotated[float | None, typer.Option(help="For the mean, per 100 m² or yd². Default: the rules'.")] = None,
    shade_step: Annotated[float, typer.Option(help="The most that a group's rolls differ, in %.")] = SHADE_STEP_PERCENT,
    out: Annotated[Path | None, typer.Option(help="Also write it to a .html, .pdf, .csv or .json file.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    kind = file_format(out, FORMATS, "a report")
    with Store(data) as store:
        report = report_lot(store, Selection(lot, order, shipment, style, tuple(roll or ())), limit, shade_step)
    if out and kind:
        write_file(out, lot_document(report, kind)[1])
    print(report.to_json() if as_json else lot_text(report))

"""The ERP's order list, and reports on a lot, an order or a shipment."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from weftscan.errors import refusing
from weftscan.files import MOST_BYTES
from weftscan.service.reports.lot import LotReport, report_lot
from weftscan.service.reports.lot_sheet import lot_document
from weftscan.service.reports.shade_groups import SHADE_STEP_PERCENT
from weftscan.service.storage.lots import Kind, KnownLot, Selection, known_lots
from weftscan.service.storage.orders import Imported, ListedOrder, Orders
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Store
from weftscan.service.web.api.shapes import CSV_BODY, MEDIA_TYPES, Limit, Offset, Search, Text, Upload, binary, download
from weftscan.service.web.context import Rolls

router = APIRouter(prefix="/api", tags=["orders and lots"])


class LotQuery(BaseModel):
    lot: Text = ""
    order: Text = ""
    shipment: Text = ""
    style: Text = ""
    roll: list[Text] = Field(default=[], description="A number, or NUMBER#RUN. Give it once for each.")
    limit: float | None = Field(default=None, ge=0, le=1e9, description="For the mean by area. Default: the rules'.")
    shade_step: float = Field(default=SHADE_STEP_PERCENT, description="The most that a group's rolls differ, in %.")

    def report(self, store: Store) -> LotReport:
        chosen = Selection(self.lot, self.order, self.shipment, self.style, tuple(self.roll))
        return report_lot(store, chosen, self.limit, self.shade_step)


class LotFile(LotQuery):
    format: Format = "pdf"


@router.get("/orders")
def list_orders(store: Rolls, text: Search = "", limit: Limit = 50, offset: Offset = 0) -> list[ListedOrder]:
    """Those with `text` in their number, customer or style, or that list a roll of that number."""
    return Orders(store).search(text, limit, offset)


@router.post("/orders", max_body_size=MOST_BYTES, openapi_extra=CSV_BODY)
def import_orders(content: Upload, store: Rolls) -> Imported:
    """Adds or updates what the CSV lists. A faulty one changes nothing."""
    with refusing("the order list"):
        return Orders(store).take(content)


@router.delete("/orders", status_code=204)
def remove_order(order: Search, store: Rolls) -> None:
    """With its listed rolls. Rolls that have run stay as they are."""
    Orders(store).remove(order)


@router.get("/lots")
def list_lots(
    store: Rolls, kind: Kind = "lot", text: Search = "", limit: Limit = 50, offset: Offset = 0
) -> list[KnownLot]:
    """The lots, orders or shipments of which a roll has run, newest first."""
    return known_lots(store, kind, text, limit, offset)


@router.get("/lots/report")
def read_lot(query: Annotated[LotQuery, Query()], store: Rolls) -> LotReport:
    """Of the rolls that meet all that is given, as their records stand."""
    return query.report(store)


@router.get("/lots/document", **binary(*MEDIA_TYPES.values()))
def export_lot(query: Annotated[LotFile, Query()], store: Rolls) -> Response:
    return download(*lot_document(query.report(store), query.format), query.format)

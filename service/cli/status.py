"""`weftscan status`."""

import json
import sys
from dataclasses import asdict

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable, LiveState, Order
from weftscan.service.text import table


def command(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:

    try:
        state = KeeperLink.of(data, timeout_s=2.0).live().state
    except KeeperUnreachable as error:
        print(f"weftscan: no daemon answers for {data} ({error})", file=sys.stderr)
        raise typer.Exit(3) from None
    print(json.dumps(asdict(state)) if as_json else status_text(state))


def status_text(state: LiveState) -> str:
    roll = _order_text(state.order) if state.order else "none started"
    rows = [
        ("State", ": ".join(filter(None, (state.status, state.reason)))),
        ("Style", state.style or "none"),
        ("Roll", f"{roll}; {state.length_m:.1f} m, defects: {state.defects}"),
        ("Speed", f"{state.speed_m_per_min:.1f} m/min"),
        ("Workers", str(state.workers)),
        ("Encoder", "supervised by the PLC" if state.encoder_supervised else "unsupervised"),
    ]
    rows += [("Then" if index else "Next roll", _order_text(order)) for index, order in enumerate(state.queue)]
    if state.teaching:
        rows.append(("Teaching", f"{state.teaching}, {state.teaching_share:.0%} of its cloth seen"))
    rows += [("Warning", warning) for warning in state.warnings]
    rows += [("Alarm", f"{alarm.message} ({alarm.action})") for alarm in state.alarms]
    return "\n".join(table(rows, "<<"))


def _order_text(order: Order) -> str:
    return (order.number or "one with no number") + f", lot {order.lot}" * bool(order.lot)

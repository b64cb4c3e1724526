"""The daemon's state as text for the terminal."""

from service.control import LiveState, Order
from service.rolls.printing import table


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
    if state.queued:
        rows.append(("Next roll", _order_text(state.queued)))
    if state.teaching:
        rows.append(("Teaching", f"{state.teaching}, {state.teaching_share:.0%} of its cloth seen"))
    rows += [("Warning", warning) for warning in state.warnings]
    rows += [("Alarm", f"{alarm.message} ({alarm.action})") for alarm in state.alarms]
    return "\n".join(table(rows, "<<"))


def _order_text(order: Order) -> str:
    return f"{order.number}, lot {order.lot}" if order.lot else order.number

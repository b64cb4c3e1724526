"""The running line: its state, its events and the operator's commands."""

import asyncio
import contextlib
import json
import sqlite3
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic import BaseModel, Field

from weftscan.drivers.images import encode_image
from weftscan.errors import InputError
from weftscan.service.ipc.control import LESSON_M, Event, KeeperUnreachable, LiveState, Order
from weftscan.service.model import ORIGIN
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.store import Header, NotFound
from weftscan.service.versions import check_name
from weftscan.service.web.api.shapes import Body, Name, Text, binary
from weftscan.service.web.context import Context, Daemon, while_permitted
from weftscan.service.web.feed import PERIOD_S, Feed, Shared

Meant = Annotated[str | None, Query(max_length=200)]

RETRY_MS = 500
STREAM_S = 600  # after which a client connects again

router = APIRouter(prefix="/api", tags=["line"])


class LineReport(BaseModel):
    state: LiveState
    roll: Header | None = Field(description="The roll under the cameras, with its running grade.")


class NewRoll(Body):
    number: Text = Field(default="", description="Empty: named after the time it starts.")
    style: Text = Field(default="", description="Empty: the style in use.")
    lot: Text = ""
    order: Text = Field(default="", description="It chooses the rules. The order list fills in what is left empty.")
    customer: Text = ""
    loom: Text = ""
    shift: Text = ""
    list_first: bool = Field(default=False, description="What the order list says of this number overrules the rest.")

    def as_order(self, daemon: Context) -> Order:
        order = Order(**self.model_dump(include={"number", "style", "lot", *ORIGIN}))
        if self.list_first:
            with contextlib.suppress(sqlite3.Error, InputError), daemon.store() as store:  # the roll starts regardless
                return Orders(store).over(order)
        return order


class Start(NewRoll):
    running: Text | None = Field(
        default=None, description="The number of the roll that this is meant to end, or empty for none. 409 if wrong."
    )


class End(Body):
    roll_id: int | None = Field(default=None, ge=0, lt=1 << 63, description="409 if another roll is running.")


class Seam(Body):
    number: Text | None = Field(default=None, description="The roll that is meant to start. 409 if another is next.")


class Acknowledgement(Body):
    serial: int | None = Field(default=None, ge=0, lt=1 << 63, description="An alarm with a higher one stays.")


class NewLesson(Body):
    style: Name
    length_m: float = Field(default=5.0, ge=LESSON_M[0], le=LESSON_M[1])


@dataclass(frozen=True)
class Broadcast:
    news: Shared[tuple[str, tuple[Event, ...]]]
    view: Shared[bytes]

    @classmethod
    def of(cls, daemon: Context) -> Broadcast:
        feed = Feed(daemon.link)

        def news() -> tuple[str, tuple[Event, ...]]:
            state, events = feed.poll()
            return _line(daemon, state).model_dump_json(), events

        def view() -> bytes:
            pixels = daemon.link.view()
            return encode_image(pixels, "JPEG") if pixels.size else b""

        return cls(Shared(news), Shared(view))


async def _broadcast(request: Request) -> Broadcast:
    broadcast: Broadcast = request.app.state.broadcast
    return broadcast


Listened = Annotated[Broadcast, Depends(_broadcast)]


def _line(daemon: Context, state: LiveState) -> LineReport:
    with daemon.store() as store, contextlib.suppress(NotFound):
        if state.roll_id is not None:
            return LineReport(state=state, roll=store.header(state.roll_id))
    return LineReport(state=state, roll=None)


@router.get("/line")
def read_line(daemon: Daemon) -> LineReport:
    return _line(daemon, daemon.link.live().state)


@router.get("/line/view", **binary("image/jpeg"))
async def read_view(broadcast: Listened) -> Response:
    """The last cloth that passed, 32 times smaller, newest line last. 404 before any has."""
    if not (jpeg := await broadcast.view.get()):
        raise NotFound("no cloth has passed yet")
    return Response(jpeg, media_type="image/jpeg")


async def _stream(broadcast: Broadcast) -> AsyncIterator[bytes]:
    sent: int | None = None
    with contextlib.suppress(KeeperUnreachable):
        for _ in range(round(STREAM_S / PERIOD_S)):
            line, events = await broadcast.news.get()
            newest = events[-1].serial if events else 0
            unsent = () if sent is None else events[max(len(events) - (newest - sent), 0) :]
            news = (format_sse_event(event="news", data_str=json.dumps(asdict(event))) for event in unsent)
            yield b"".join([*news, format_sse_event(event="line", data_str=line, retry=RETRY_MS)])
            sent = newest
            await asyncio.sleep(PERIOD_S)


@router.get("/events", **binary("text/event-stream"))
async def stream_events(broadcast: Listened, request: Request) -> Response:
    """Sends `line` five times a second, and `news` for each thing that happens from now on.

    A reader that falls more than 1,000 events behind misses the oldest, and sees a step in `serial`.
    """
    return EventSourceResponse(while_permitted(request, _stream(broadcast)), headers={"x-accel-buffering": "no"})


@router.post("/line/start", status_code=204)
def start_roll(roll: Start, daemon: Daemon) -> None:
    """Ends the open roll at the newest line, and starts this one there. It leaves the queue, if it was in it.

    With the number of the roll that is running it changes nothing, or answers 409 if it names another style or lot.
    """
    daemon.link.start_roll(roll.as_order(daemon), roll.running)


@router.post("/line/end", status_code=204)
def end_roll(daemon: Daemon, end: End | None = None) -> None:
    """Cloth that follows is still inspected, and is kept as a roll that nobody started."""
    daemon.link.end_roll(end.roll_id if end else None)


@router.post("/line/queue", status_code=204)
def queue_roll_last(roll: NewRoll, daemon: Daemon) -> None:
    """This roll starts at a seam, after those that are queued. One that is running or queued stays as it is."""
    daemon.link.queue_roll(roll.as_order(daemon), last=True)


@router.put("/line/queue", status_code=204)
def queue_roll(roll: NewRoll, daemon: Daemon) -> None:
    """This roll starts at the next seam, in place of the one that would have. An empty number replaces none."""
    daemon.link.queue_roll(roll.as_order(daemon))


@router.delete("/line/queue", status_code=204)
def empty_queue(daemon: Daemon, number: Meant = None) -> None:
    """With a `number`, only that roll leaves it."""
    daemon.link.unqueue_roll(number)


@router.post("/line/seam", status_code=204)
def report_seam(daemon: Daemon, seam: Seam | None = None) -> None:
    """A seam is under the cameras now: the first queued roll starts, if there is one."""
    daemon.link.seam(seam.number if seam else None)


@router.post("/line/acknowledge", status_code=204)
def acknowledge_alarms(daemon: Daemon, seen: Acknowledgement | None = None) -> None:
    daemon.link.acknowledge(seen.serial if seen else None)


@router.post("/line/teach", status_code=204)
def teach_style(lesson: NewLesson, daemon: Daemon) -> None:
    """Teaches from the cloth that passes next. The event `taught` or `teaching failed` follows."""
    check_name(lesson.style)
    daemon.link.teach(lesson.style, lesson.length_m)


@router.delete("/line/teach", status_code=204)
def cancel_lesson(daemon: Daemon, style: Meant = None) -> None:
    """The event `teaching failed` follows. With a `style`, it answers 409 if another is being taught."""
    daemon.link.cancel_lesson(style)

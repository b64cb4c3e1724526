"""The daemon's one Prometheus registry. Workers and acquisition send their numbers along with their messages."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from prometheus_client import CollectorRegistry, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from weftscan import VERSION
from weftscan.drivers.source import LossCause
from weftscan.service.ipc.control import LiveState, Status
from weftscan.service.ipc.messages import Health
from weftscan.service.model import Band, DefectKind, GapCause, Metre
from weftscan.service.storage.reserve import reserve_size

MAX_LABELS = 64  # for each metric: some labels come from other processes
LATENCY_BUCKETS_S = (0.025, 0.04, 0.05, 0.06, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5)


@dataclass
class Usage:
    memory_bytes: Counter[str] = field(default_factory=Counter)  # proportional set size, by role
    descriptors: Counter[str] = field(default_factory=Counter)
    threads: Counter[str] = field(default_factory=Counter)


class Tally(dict[str, float]):
    """A counter's values by label. Those given start at zero, so that a rule sees their first increase."""

    def __init__(self, *labels: str) -> None:
        super().__init__(dict.fromkeys(labels, 0.0))

    def add(self, label: str, amount: float = 1.0) -> None:
        if label not in self and (len(self) >= MAX_LABELS or not label.isprintable()):
            label = "other"
        self[label] = self.get(label, 0.0) + max(amount, 0.0)


class Metrics(Collector):
    """Plain numbers, turned into metrics only when they are scraped."""

    def __init__(self, data: Path) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._data = data
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self.latency = Histogram(
            "weftscan_latency_seconds",
            "From the arrival of a tile's first line to its findings being stored.",
            buckets=LATENCY_BUCKETS_S,
            registry=self._registry,
        )
        self._inspected_m = self._bare_m = 0.0
        self._resent = 0
        self._uninspected_m = Tally(*GapCause, *LossCause)
        self.defects = Tally(*DefectKind)
        self.stage_seconds = Tally("acquire", "worker", "join", "store")
        self.restarts = Tally("acquisition", "worker", "background")
        self.dropped = Tally("malformed", "oversized", "unkeyed", "unexpected", "refused", "disconnected")
        self.backlog: dict[str, int] = {}
        self._health = Health()
        self._state = LiveState()
        self._usage = Usage()
        self._budget_used = 0.0
        self._storing = True

    def count_band(self, band: Band, metres: float) -> None:
        """A band with any gap counts as uninspected for that gap's length, under the cause of its longest."""
        lost = 0.0
        if band.gaps and band.lines:
            longest = max(band.gaps, key=lambda gap: gap.box.lines)
            lost = metres * min(longest.box.lines / band.lines, 1.0)
            self._uninspected_m.add(longest.cause, lost)
        if band.edges is None and not band.gaps:
            self._bare_m += metres
        else:
            self._inspected_m += metres - lost

    def count_health(self, health: Health) -> None:
        self._health = health
        self._resent += health.resent
        for reason, count in health.dropped:
            self.dropped.add(reason, count)

    def text(self, state: LiveState, usage: Usage, budget_used: float, storing: bool) -> str:
        self._state, self._usage, self._budget_used, self._storing = state, usage, budget_used, storing
        return generate_latest(self._registry).decode()

    def collect(self) -> Iterator[Metric]:
        yield from self._line()
        yield from self._cloth()
        yield from self._pipeline()
        yield from self._machine()
        yield from self._cameras()

    def _line(self) -> Iterator[Metric]:
        state = self._state
        actions = Counter(alarm.action for alarm in state.alarms)
        statuses = {status.value: float(status == state.status) for status in Status}
        yield _metric("state", "1 for the state that the line is in.", statuses, "state")
        yield _metric("ready", "Whether acquisition, a worker and the store are up.", state.ready)
        yield _metric("speed_meters_per_second", "The cloth's speed.", state.speed_m_per_min / 60)
        yield _metric("roll_length_meters", "The open roll's length.", state.length_m)
        yield _metric("inspected_meters_total", "Cloth inspected across its width.", self._inspected_m)
        yield _metric("uninspected_meters_total", "Cloth with a gap in it.", self._uninspected_m, "cause")
        yield _metric("no_cloth_meters_total", "Travel with no cloth in view.", self._bare_m)
        yield _metric("defects_total", "Defects, by their plain name when first seen.", self.defects, "class")
        yield _metric("alarms", "Active alarms.", {key: actions[key] for key in ("log", "lamp", "stop")}, "action")
        yield _metric("warnings", "Active warnings; `weftscan status` lists them.", len(state.warnings))

    def _cloth(self) -> Iterator[Metric]:
        """Of the last whole metre. What was not measured has no sample."""
        metre = self._state.metre or Metre(0)
        shades = dict(zip(("left", "middle", "right"), metre.shade or (), strict=False))
        yield _metric("cloth_shade_ratio", "Each third's grey, as a share of what was taught.", shades, "third")
        for name, meaning, value, factor in (
            ("width_meters", "The cloth's width.", metre.width_mm, 0.001),
            ("lamp_ratio", "The light on the background, as a share of what was taught.", metre.lamp, 1),
            ("barre_ratio", "By how much light and dark bars differ.", metre.barre_percent, 0.01),
            ("skew_ratio", "The picks' skew, as a share of the width.", metre.skew_percent, 0.01),
            ("bow_ratio", "The picks' bow, as a share of the width.", metre.bow_percent, 0.01),
            ("picks_per_meter", "Weft yarns in a metre.", metre.picks_per_cm, 100),
            ("ends_per_meter", "Warp yarns in a metre.", metre.ends_per_cm, 100),
        ):
            yield _metric(f"cloth_{name}", meaning, {} if value is None else round(value * factor, 6))

    def _pipeline(self) -> Iterator[Metric]:
        health = self._health
        queues = {"tiles": health.tiles, "results": health.results, **self.backlog}
        yield _metric(
            "stage_seconds_total", "Time by stage; `worker` includes the detectors.", self.stage_seconds, "stage"
        )
        yield _metric("frame_budget_ratio", "The share of the workers' time that the cloth needs.", self._budget_used)
        yield _metric("queue_depth", "Items that wait.", queues, "queue")
        yield _metric("tile_buffer_bytes", "Pixels held until their findings are back.", health.tile_bytes)
        yield _metric("workers", "Workers that answer in time.", self._state.workers)
        yield _metric("tiles_resent_total", "Tiles sent again after a death or a missed deadline.", self._resent)
        yield _metric("messages_dropped_total", "Messages and connections not accepted.", self.dropped, "reason")
        yield _metric("process_restarts_total", "Children that died or were stuck.", self.restarts, "role")

    def _machine(self) -> Iterator[Metric]:
        disk = shutil.disk_usage(self._data)
        yield _metric("build_info", "The version.", {VERSION: 1}, "version")
        yield _metric("storage_up", "Whether results can be stored.", self._storing)
        yield _metric("recording_bytes_total", "Raw strips offered to the recorder.", self._health.recorded, "outcome")
        yield _metric("disk_free_bytes", "Free space where the data is kept.", disk.free)
        yield _metric("disk_reserve_bytes", "Space held back for the database.", reserve_size(self._data))
        yield _metric("disk_size_bytes", "The size of that disk.", disk.total)
        yield _metric("memory_bytes", "Proportional set size.", self._usage.memory_bytes, "role")
        yield _metric("open_descriptors", "Open file descriptors.", self._usage.descriptors, "role")
        yield _metric("threads", "Threads.", self._usage.threads, "role")

    def _cameras(self) -> Iterator[Metric]:
        cameras = self._health.cameras
        for key in sorted({key for camera in cameras for key in camera}):
            values = {str(index): camera[key] for index, camera in enumerate(cameras) if key in camera}
            yield _metric(f"camera_{key}", f"Each camera's {key.replace('_', ' ')}.", values, "camera")


def _metric(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    if not isinstance(values, Mapping):
        return kind(f"weftscan_{name}", meaning, value=values)
    family = kind(f"weftscan_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family

"""All that a daemon has announced or acknowledged, and the check that none of it is lost."""

from weftscan.service.reports.certificates import stored_document
from weftscan.service.storage import documents
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles


def _overlap(one, other):
    return one.x < other.end_x and other.x < one.end_x and one.line < other.end_line and other.line < one.end_line


class Promises:
    """Each check raises AssertionError at the first that is broken."""

    def __init__(self, data, export_folder):
        self._data, self._export_folder = data, export_folder
        self.defects = {}  # the box of each, by roll and number
        self.started = []  # roll numbers, in order; all but the last have been ended
        self.ended = set()
        self.reviews = {}  # by roll and number: the classes that it may have, the acknowledged one first
        self.certificates = {}  # the JSON that was served, by roll and revision
        self.exports = {}  # the content that each file had when it was first seen
        self.styles = set()
        self.stops = set()  # the rules of stop requests that nobody has acknowledged

    def listen(self, link):
        """Take in what has been announced. A defect must be in the store by then."""
        live = link.live(after=0)
        self.stops |= {alarm.rule for alarm in live.state.alarms if alarm.action == "stop" and not alarm.acknowledged}
        self.styles |= {event.text for event in live.events if event.kind == "taught"}
        announced = {(event.roll_id, event.number) for event in live.events if event.kind == "defect"}
        with Store(self._data) as store:
            rolls = {roll_id for roll_id, _ in announced}
            boxes = {(roll_id, entry.number): entry.box for roll_id in rolls for entry in store.entries(roll_id)}
        absorbed = {(event.roll_id, event.number) for event in link.live(after=0).events if event.kind == "absorbed"}
        assert not (early := announced - absorbed - set(boxes)), f"defects {early} were announced before being stored"
        self.defects |= {key: boxes[key] for key in announced - absorbed}

    def check(self, state):
        """Call it once the daemon is ready again, and has stored what it was told."""
        assert state.style, "the line has no style"
        assert not (lost := self.stops - {alarm.rule for alarm in state.alarms}), f"stop requests {lost} are lost"
        assert (state.order.number if state.order else None) == self.running, f"{state.order} is not {self.running}"
        styles = Styles(self._data)
        for name in {*self.styles, *styles.names()}:
            styles.load(name)
        with Store(self._data) as store:
            assert store.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
            self._check_rolls(store)
            self._check_defects(store)
            for (roll_id, revision), content in self.certificates.items():
                assert documents.content(store, roll_id, revision, "json") == content, "a certificate has changed"
        self._check_exports()

    def check_delivery(self, formats):
        """Call it once the outbox is empty. Returns the number of certificates."""
        self._check_exports()
        with Store(self._data) as store:
            issued = [
                (one.id, each.revision) for one in store.search(limit=-1) for each in documents.revisions(store, one.id)
            ]
            wanted = dict(stored_document(store, *key, kind) for key in issued for kind in formats)
        assert self.exports == wanted, f"exports differ from the certificates: {set(self.exports) ^ set(wanted)}"
        return len(issued)

    @property
    def running(self):
        return next((number for number in self.started[-1:] if number not in self.ended), None)

    def _check_rolls(self, store):
        rolls = store.search(limit=-1)[::-1]
        numbered = [header.number for header in rolls if not header.number.startswith("auto-")]
        assert numbered == self.started, f"rolls {self.started[-4:]} were started, and {numbered[-4:]} are stored"
        unended = [header.number for header in rolls if header.state != "ended"]
        assert unended in ([], [rolls[-1].number]) and not self.ended & set(unended), f"{unended} have not ended"

    def _check_defects(self, store):
        entries = {roll_id: store.entries(roll_id) for roll_id in {key[0] for key in (*self.defects, *self.reviews)}}
        stored = {(roll_id, entry.number): entry for roll_id in entries for entry in entries[roll_id]}
        for roll_id, own in entries.items():
            assert len({entry.box for entry in own}) == len(own), f"a defect of roll {roll_id} is stored twice"
        for key, box in self.defects.items():
            # One may have been absorbed by its neighbour in the moment before the kill.
            kept = key in stored or any(_overlap(box, entry.box) for entry in entries[key[0]])
            assert kept, f"defect {key} was announced and is not stored"
        for key, names in self.reviews.items():
            assert stored[key].reviewed_name in names, f"the review of defect {key} as {names[0]} is lost"

    def _check_exports(self):
        found = {path.name: path.read_bytes() for path in self._export_folder.glob("[!.]*")}
        assert self.exports.items() <= found.items(), "an exported file has changed or gone"
        self.exports = found

"""The outputs that the settings can turn on."""

from collections.abc import Mapping
from pathlib import Path

from weftscan.service.ipc.control import KeeperLink, LiveState
from weftscan.service.outputs.alarms import Alarms
from weftscan.service.outputs.contract import Feedback, Output
from weftscan.service.outputs.opcua import OpcUa
from weftscan.service.outputs.plc import Plc

OUTPUTS: list[type[Output]] = [Plc, OpcUa]


class Outputs:
    """All that are on, as one. `feedback` is what they last said."""

    def __init__(self, sections: Mapping[str, object], alarms: Alarms, link: KeeperLink, data: Path) -> None:
        wanted = (kind for kind in OUTPUTS if not kind.section or sections[kind.section] is not None)
        self._outputs = [kind(sections.get(kind.section), alarms, link, data) for kind in wanted]
        self.feedback = Feedback()

    def publish(self, state: LiveState) -> None:
        answers = [output.publish(state) for output in self._outputs]
        self.feedback = Feedback(
            warnings=tuple(warning for answer in answers for warning in answer.warnings),
            supervises_encoder=any(answer.supervises_encoder for answer in answers),
            encoder_fault=next(filter(None, (answer.encoder_fault for answer in answers)), ""),
        )

    def alarm_raised(self) -> None:
        for output in self._outputs:
            output.alarm_raised()

    def close(self) -> None:
        for output in self._outputs:
            output.close()

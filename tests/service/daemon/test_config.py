import re
import tomllib
from pathlib import Path

import pytest

from weftscan.errors import InputError
from weftscan.service.daemon.config import Config
from weftscan.service.daemon.config_file import example_config, load_config

LINE = '[line]\nrecording = "sim:twill"\n'


def test_the_example_is_valid_with_every_setting_switched_on():
    settings = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", example_config()))
    assert set(settings) == set(Config.model_fields)
    config = Config.model_validate(settings | {"line": None})  # its cameras and its recording exclude each other
    assert config.rolls == Config().rolls and config.workers.buffer_mb == Config().workers.buffer_mb


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "[line]"),
        ("stile = 'a'\n" + LINE, "stile: unknown key"),
        (LINE + "[rolls]\nsplit = 3", "rolls.split: unknown key"),
        (LINE + "[workers]\ncount = -1", "workers.count"),
        (LINE + "[workers]\ncount = 0", "listen"),
        (LINE + "[workers]\nlisten = 'tcp://0.0.0.0:5557'", "weftscan keys"),
        (LINE + "[workers]\nlisten = 'tcp://*:5557'", "weftscan keys"),
        (LINE + "[workers]\nlisten = '5557'", "tcp://HOST:PORT"),
        (LINE + "speed_m_per_min = nan", "speed_m_per_min"),
        (LINE + "loops = ", "Invalid value"),
        ("a = " + "[" * 5000, "nested"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path: Path, text, cause):
    (tmp_path / "line.toml").write_text(text)
    with pytest.raises(InputError, match=f"line.toml.*{re.escape(cause)}"):
        load_config(tmp_path / "line.toml")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "line.toml").write_text('style = "köper"\n' + LINE, encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "line.toml").style == "köper"


def test_the_command_writes_a_file_and_never_overwrites_one(weftscan, tmp_path):
    file = tmp_path / "line.toml"
    weftscan("config", file)
    assert file.read_text() == example_config()
    file.write_text(LINE)
    assert "valid" in weftscan("config", file).stdout and file.read_text() == LINE

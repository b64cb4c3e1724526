"""`deploy/install.sh`, laying a small stand-in package out under DESTDIR."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.system

SYSTEM_PYTHON = os.path.realpath(sys.executable)


@pytest.fixture
def install(pytestconfig, tmp_path):
    def run(argument, code=0, python=SYSTEM_PYTHON):
        environment = {**os.environ, "DESTDIR": str(tmp_path / "root"), "PYTHON": str(python), "PIP_NO_INDEX": "1"}
        command = [pytestconfig.rootpath / "deploy/install.sh", argument]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr

    return run


def wheel(folder, version, needs=""):
    path, about = folder / f"weftscan-{version}-py3-none-any.whl", f"weftscan-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(
            "weftscan/__init__.py", f"import sys\nmain = lambda: print({version}, file=open(sys.argv[2], 'w'))"
        )
        file.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: weftscan\nVersion: {version}\n{needs}")
        file.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        file.writestr(f"{about}/entry_points.txt", "[console_scripts]\nweftscan = weftscan:main\n")
        file.writestr(f"{about}/RECORD", "")
    return path


def test_an_upgrade_keeps_the_settings_and_the_way_back_and_a_failed_one_changes_nothing(install, tmp_path):
    def in_use():
        subprocess.run([tmp_path / "root/opt/weftscan/bin/weftscan", "config", tmp_path / "said"], check=True)
        return (tmp_path / "said").read_text().strip()

    assert "no earlier version" in install("--back", code=2)
    for version in ("1.1", "1.2", "1.3"):
        install(wheel(tmp_path, version))
        assert in_use() == version
    install(wheel(tmp_path, "1.4", "Requires-Dist: a-library-that-is-missing\n"), code=1)
    names = sorted(path.name for path in (tmp_path / "root/opt/weftscan-versions").iterdir())
    assert re.fullmatch(r"1\.2-\d{8}-\d{6} 1\.3-\d{8}-\d{6}", " ".join(names)) and in_use() == "1.3"
    for version in ("1.2", "1.3"):
        install("--back")
        assert in_use() == version
    assert (tmp_path / "root/etc/weftscan/weftscan.toml").read_text() == "1.1\n"
    assert (tmp_path / "root/etc/systemd/system/weftscan.service").exists()


def test_a_python_that_the_service_could_not_see_is_refused(install, tmp_path):
    hidden = shutil.copy(SYSTEM_PYTHON, tmp_path / "python3")
    (line,) = install(wheel(tmp_path, "1.1"), code=2, python=hidden).splitlines()
    assert "hides from the service" in line and not (tmp_path / "root").exists()

import json
import re
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from benchmarks.rig import Daemon, free_port, until

pytestmark = pytest.mark.system

DEPLOY = Path(__file__).parents[3] / "deploy"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def fetch(url):
    try:
        with urllib.request.urlopen(url, timeout=30) as answer:
            return answer.read().decode()
    except OSError:
        return ""


@pytest.mark.parametrize("name", ["weftscan.service", "weftscan-worker@.service"])
def test_the_units_are_valid_and_hardened(tmp_path, name):
    unit = tmp_path / name
    unit.write_text((DEPLOY / "systemd" / name).read_text().replace("/opt/weftscan/bin/weftscan", sys.executable))
    shutil.copytree(DEPLOY / "systemd/drop-ins", tmp_path / "weftscan.service.d")
    assert run("systemd-analyze", "verify", "--recursive-errors=no", unit) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_the_alert_rules_pass_their_unit_tests():
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts_test.yml")


def test_prometheus_scrapes_the_daemon_and_every_dashboard_query_has_data(recording, data, tmp_path):
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        answer = fetch(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        return answer and [one for one in json.loads(answer)["data"]["result"] if one["value"][1] != "NaN"]

    with Daemon(data, recording) as daemon:
        daemon.run_on(1)
        metrics = until(lambda: fetch(f"http://127.0.0.1:{daemon.port}/metrics"))
        run("promtool", "check", "metrics", input=metrics)
        assert "pid" not in metrics
        for name in re.findall(r"weftscan_\w+", (DEPLOY / "prometheus/alerts.yml").read_text()):
            assert f"\n{name}" in metrics
        config = shutil.copytree(DEPLOY / "prometheus", tmp_path / "prometheus") / "prometheus.yml"
        config.write_text(config.read_text().replace("8080", str(daemon.port)).replace("5s", "1s"))
        options = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/tsdb", f"--web.listen-address={address}"]
        with subprocess.Popen(["prometheus", *options], stderr=subprocess.DEVNULL) as prometheus:
            try:
                for panel in json.loads((DEPLOY / "grafana/weftscan.json").read_text())["panels"]:
                    for target in panel["targets"]:
                        expression = target["expr"].replace("$instance", ".+").replace("$__rate_interval", "1m")
                        until(lambda expression=expression: query(expression), timeout_s=60)
            finally:
                prometheus.kill()

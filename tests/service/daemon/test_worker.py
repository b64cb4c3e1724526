import os
import subprocess
import sys

import pytest
import zmq

from benchmarks.rig import WEFTSCAN, Daemon, free_port, until
from weftscan.service.ipc.keys import make_keys, secure_worker
from weftscan.service.ipc.messages import FROM_WORKER, TO_WORKER, Done, Hello, Refused
from weftscan.service.ipc.wire import MAX_FRAME_BYTES
from weftscan.service.model import Findings
from weftscan.service.storage.store import Store


@pytest.fixture
def dealer():
    context = zmq.Context()

    def connect(endpoint, keys=None):
        socket = context.socket(zmq.DEALER)
        socket.rcvtimeo = 60_000
        if keys:
            secure_worker(socket, keys)
        socket.connect(endpoint)
        made.append(socket)
        return socket

    made = []
    yield connect
    context.destroy(linger=0)


@pytest.mark.system
def test_keyed_workers_join_and_leave_and_all_else_is_dropped_and_counted(weftscan, recording, data, tmp_path, dealer):
    weftscan("keys", tmp_path / "keys")
    make_keys(tmp_path / "other")
    (tmp_path / "other/worker/service.key").write_bytes((tmp_path / "keys/worker/service.key").read_bytes())
    endpoint, keys = f"tcp://127.0.0.1:{free_port()}", tmp_path / "keys/worker"
    with Daemon(data, recording, more=f'[workers]\ncount = 1\nlisten = "{endpoint}"\nkeys = "keys/service"') as daemon:
        roll_id = daemon.run_on(0.1).roll_id

        def dropped(reason, count=1):
            until(lambda: daemon.metric("messages_dropped_total", reason) >= count)

        stranger = dealer(endpoint, tmp_path / "other/worker")
        dropped("unkeyed")
        stranger.close(0)
        before = daemon.metric("messages_dropped_total", "unkeyed")
        dealer(endpoint).send_multipart(FROM_WORKER.encode(Hello("0", "plain", ())))
        dropped("unkeyed", before + 1)
        keyed = dealer(endpoint, keys)
        keyed.send(b"\xc1 not a message")
        dropped("malformed")
        keyed.send(bytes(17 << 20))
        dropped("oversized")
        keyed.send_multipart(FROM_WORKER.encode(Done(1, Findings(), 0.0)))
        dropped("unexpected")
        assert daemon.metric("messages_dropped_total", "refused") == 0
        keyed.send_multipart(FROM_WORKER.encode(Hello("0.0.0", "old", ())))
        assert isinstance(TO_WORKER.decode(keyed.recv_multipart()), Refused)
        dealer((data / "daemon.lock").read_text().splitlines()[0]).send(b"")
        dropped("malformed", 2)
        keyed.send(bytes(MAX_FRAME_BYTES + 1))
        dropped("disconnected")

        with subprocess.Popen([*WEFTSCAN, "worker", "--connect", endpoint, "--keys", keys]) as remote:
            try:
                daemon.wait_for(lambda state: state.workers == 2)
                local = daemon.children("worker")[0]
                local.suspend()
                daemon.run_on(1)
                local.resume()
            finally:
                remote.kill()
        daemon.run_on(1)
        daemon.wait_for(lambda state: state.workers == 1)
        assert daemon.metric("process_restarts_total") == 0
        with Store(data) as store:
            assert not store.roll(roll_id).gaps


def test_a_refused_worker_says_why_and_ends():
    with zmq.Context() as context, context.socket(zmq.ROUTER) as service:
        service.rcvtimeo = 60_000
        endpoint = f"tcp://127.0.0.1:{service.bind_to_random_port('tcp://127.0.0.1')}"
        with subprocess.Popen(
            [*WEFTSCAN, "worker", "--connect", endpoint], stderr=subprocess.PIPE, text=True
        ) as worker:
            peer = service.recv_multipart()[0]
            service.send_multipart([peer, b"nonsense"])
            service.send_multipart([peer, *TO_WORKER.encode(Refused("another version"))])
            assert "another version" in worker.communicate(timeout=60)[1] and worker.returncode == 2


def test_keys_are_private_and_never_overwritten(weftscan, tmp_path):
    make_keys(tmp_path)
    secret = tmp_path / "worker/worker.key_secret"
    before = secret.read_bytes()
    assert "exists" in weftscan("keys", tmp_path, code=2).stderr
    assert secret.read_bytes() == before and secret.stat().st_mode & 0o077 == 0


@pytest.mark.system
def test_children_are_fresh_single_threaded_programs_and_only_acquisition_may_load_pylon(recording, data):
    with Daemon(data, recording) as daemon:
        daemon.run_on(1)
        for worker in daemon.children("worker"):
            assert "worker" in worker.cmdline()
            libraries = " ".join(mapping.path for mapping in worker.memory_maps())
            assert "llvmlite" in libraries and "pylon" not in libraries and "omppool" not in libraries
            assert worker.num_threads() <= 4  # its own, and ZeroMQ's


@pytest.mark.system
def test_kernels_are_cached_by_version_outside_the_install(tmp_path):
    from weftscan import VERSION

    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"CACHE_DIRECTORY": str(tmp_path), "HOME": "/proc/no-home"}
    program = (
        "from service.cli import prepare_environment; prepare_environment()\n"
        "import numpy; from kernels.shading import measure_cells; measure_cells(numpy.zeros((64, 64), 'u1'))"
    )
    subprocess.run([sys.executable, "-c", program], env=env, check=True)
    (cache,) = tmp_path.iterdir()
    assert VERSION in cache.name and list(cache.rglob("*.nbi"))

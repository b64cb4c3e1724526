"""`weftscan keys`."""

from pathlib import Path

from weftscan.service.ipc.keys import make_keys


def command(folder: Path) -> None:

    make_keys(folder)
    print(f"Give {folder / 'service'} to the daemon as `keys`, and copy {folder / 'worker'} to each worker's machine.")

"""`weftscan report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from weftscan.errors import InputError, refusing
from weftscan.files import write_atomically
from weftscan.service.cli.options import DEFAULT_DATA, Data, RollName
from weftscan.service.reports import certificates
from weftscan.service.reports.export import export
from weftscan.service.storage.store import Store
from weftscan.service.text import printable


def command(
    roll: RollName,
    out: Annotated[Path, typer.Option(help="A folder, or one file ending in .html, .pdf, .csv or .json.")] = Path(),
    kind: Annotated[
        Literal["html", "pdf", "csv", "json"] | None, typer.Option("--format", help="Default: all four.")
    ] = None,
    revision: Annotated[int | None, typer.Option(min=1, help="An earlier revision. Default: the current one.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Annotated[bool, typer.Option("--json", help="Print the JSON and write no file.")] = False,
) -> None:

    named = [form for form in certificates.FORMATS if out.suffix.lower() == f".{form}" and not out.is_dir()]
    if not named and not out.exists() and out.suffix[1:].isalpha():
        raise InputError(f"{out}: a certificate is .html, .pdf, .csv or .json")
    if named and kind not in (None, *named):
        raise InputError(f"{out}: the name does not go with --format {kind}")
    with Store(data) as store:
        header = store.header(store.find(roll))
        if revision is None and header.state == "ended":
            revision = certificates.issue(store, header.id)
        if as_json:
            sys.stdout.buffer.write(certificates.document(store, header.id, "json", revision))
            return
        forms = named or ([kind] if kind else certificates.FORMATS)
        if revision and not named:
            with refusing(out):
                out.mkdir(parents=True, exist_ok=True)
                paths = export(store, header.id, revision, forms, out)
        else:
            paths = [out if named else out / certificates.document_name(header.number, header.run, 0, f) for f in forms]
            for form, path in zip(forms, paths, strict=True):
                content = certificates.document(store, header.id, form, revision)
                with refusing(path):
                    write_atomically(path, content)
    print(*(printable(str(path)) for path in paths), sep="\n")

"""One person's page from a finished run, which is repeated from its record."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import attrs
import numpy as np
import pandas as pd

from personfit.analysis.cases import row_of, rows_of
from personfit.analysis.result import Result
from personfit.api import execute
from personfit.core import DataError, Finding, SettingsError, listing, shown_p
from personfit.core.tables import text
from personfit.options.migrations import migrated
from personfit.options.pipeline import came_from_python, load_pipeline, read_settings_file
from personfit.output.record import input_files
from personfit.output.saving import RECORD, publish
from personfit.reading.align import plain_id
from personfit.reading.files import naming_file, read_tables

_COMPARED = ["score", "flag", "p_value"]
_LONGEST_NAME = 200
_DATE = re.compile("<time>.*?</time>")


def write_cases(
    folder: Path, ids: Sequence[str], out: Path, row: int | None = None, compare: bool = False
) -> Iterator[str]:
    """Gives a line on each person, and one on each file. With `compare`, two get one page."""
    record = folder / RECORD if folder.is_dir() else folder
    if record.is_file() and record.suffix.lower() != ".json":  # Such as the run's report.
        record = record.with_name(RECORD)
    if not record.is_file():
        raise SettingsError(f"{folder} is not the folder of a finished run: it has no {RECORD}.")
    facts = migrated(read_settings_file(record))
    if not isinstance(facts.get("outputs"), dict):
        raise SettingsError(f"{record} is not the record of a finished run: it lists no outputs.")
    if not (settings := facts.get("pipeline", {})).get("analysis"):
        raise SettingsError(f"{folder} holds a comparison or a study. Only an analysis has cases.")
    if came_from_python(settings):
        raise SettingsError(
            "That run's data came from Python, and are not stored. There, call "
            f"pf.run({str(record)!r}, responses).case_report(ID)."
        )
    ids = list(dict.fromkeys(each.strip() for each in ids))
    names = [[person if row is None else f"{person}-row{row}"] for person in ids]
    if compare and (len(ids) != 2 or row is not None):
        raise SettingsError("--compare takes two different ids, and no --row.")
    run = record.resolve().parent.name
    paths = _paths(f"{run}-pair", [ids], out) if compare else _paths(f"{run}-case", names, out)
    stored = _stored_rows([record.with_name(name) for name in facts["outputs"]], ids)
    pipeline, hashes = load_pipeline(record, {})
    result: Result = execute(pipeline, hashes)
    try:
        rows = [row_of(result, person, row) for person in ids]
    except DataError as error:
        raise DataError(re.sub(r"`row=(\d+)`", r"--row \1", str(error))) from None
    doubts = [list(_doubts(result, *each, stored)) for each in zip(ids, rows, strict=True)]
    if compare:
        yield from map(str, both := dict.fromkeys([*doubts[0], *doubts[1]]))
        yield _write(result, _doubted(result, both).pair_report(ids[0], ids[1]), paths[0])
        return
    for person, own, path, own_doubts in zip(ids, rows, paths, doubts, strict=True):
        written = _write(result, _doubted(result, own_doubts).case_report(person, own + 1), path)
        yield from map(str, own_doubts)
        yield repr(result.case(person, own + 1))
        yield written


def _doubted(result: Result, doubts: Iterable[Finding]) -> Result:
    return attrs.evolve(result, findings=(*doubts, *result.findings))


def _write(result: Result, page: str, path: Path) -> str:
    """The same page from another day may be replaced."""
    if path.exists() and _DATE.sub("", path.read_text("utf-8", "replace")) != _DATE.sub("", page):
        raise SettingsError(f"{path} would be overwritten. Move it, or choose another --out.")
    writer = {path.name: lambda new: new.write_text(page, "utf-8")}
    publish(path.parent, writer, input_files(result.pipeline))
    return f"Wrote {path}"


def _paths(prefix: str, pages: Sequence[Sequence[str]], out: Path) -> list[Path]:
    """From the ids on each page.

    Beside the run's folder by default, where a later run cannot make them pass for its own.
    """
    if out.suffix.lower() in (".html", ".htm"):
        if len(pages) > 1:
            raise SettingsError("Each person gets a page of their own, so give --out a folder.")
        return [out]
    names = ("-".join([prefix, *map(_in_a_name, ids)]) for ids in pages)
    return [out / f"{name.encode()[:_LONGEST_NAME].decode(errors='ignore')}.html" for name in names]


def _in_a_name(person: str) -> str:
    return "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in person)


def _stored_rows(outputs: Sequence[Path], ids: Sequence[str]) -> pd.DataFrame | None:
    """These persons' saved results, as text. An unknown id fails here, before the long work."""
    path = next((each for each in outputs if each.stem == "persons" and each.exists()), None)
    if path is None:
        return None
    parts = []
    with naming_file(path):
        for table in read_tables(path, "responses"):
            if not {"id", *_COMPARED} <= {*table.column_names}:
                return None
            part = pd.DataFrame({k: text(table[k]).to_pylist() for k in ("id", *_COMPARED)})
            parts.append(part[part["id"].map(plain_id).isin(list(map(plain_id, ids)))])
    stored = pd.concat(parts).set_index("id")
    if unknown := [person for person in ids if person not in stored.index]:
        alike = stored.index[stored.index.map(plain_id) == plain_id(unknown[0])]
        hint = f" Did you mean {listing(alike.unique())}?" if len(alike) else ""
        raise DataError(f"There is no person with the id {unknown[0]!r}.{hint}")
    return stored


def _doubts(
    result: Result, person: str, row: int, stored: pd.DataFrame | None
) -> Iterator[Finding]:
    """Another version of personfit, or of a plugin, may not find what the run found."""
    if stored is None:
        line = (
            "The run's table of persons is missing, so this page could not be checked against it."
        )
        yield Finding("warning", line, urgent=True)
        return
    now = result.person_table.at([row]).iloc[0]
    then = stored.loc[[person]].iloc[rows_of(result, person).index(row)]
    flagged = then["flag"].lower() in ("true", "1")
    score, p_value = (pd.to_numeric(then[k], errors="coerce") for k in ("score", "p_value"))
    same = np.isclose(p_value, now["p_value"], rtol=0.01, atol=0, equal_nan=True)
    if not (same and flagged == now["flag"] and score == now["score"]):
        shown = "none" if np.isnan(p_value) else shown_p(p_value, result.settings.alpha)
        yield Finding(
            "warning",
            f"This page was computed again, and differs from the saved results, which say: "
            f"{'flagged' if flagged else 'not flagged'}, p-value {shown}, score {score:g}. "
            "personfit or a plugin may have changed since.",
            urgent=True,
        )

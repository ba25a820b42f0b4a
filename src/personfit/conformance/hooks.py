"""The checks for formats, checks of the data, and report sections."""

import tempfile
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pluggy
import pyarrow as pa

from personfit.conformance.samples import Skip, require, sample_bank, sample_codes
from personfit.core import Calibration, Evidence, Finding, Format, Latent, Responses, Writer, hooks


def _read(plugin: Format, path: Path) -> Any:
    tables = list(plugin.read(path))
    require(tables and all(isinstance(t, pa.Table) for t in tables), "it must yield pyarrow tables")
    require([t.column_names == tables[0].column_names for t in tables], "their columns differ")
    return pa.concat_tables(tables, promote_options="permissive")


def reads_its_example(plugin: Format) -> None:
    if plugin.traits.example_file is None:
        raise Skip("its traits have no `example_file`")
    name, content = plugin.traits.example_file
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content.encode() if isinstance(content, str) else content)
        require(len(_read(plugin, Path(folder, name))), "it found no rows")


def reads_what_it_writes(plugin: Format) -> None:
    if plugin.traits.suffix is None:
        raise Skip("it only reads")
    frame = pd.DataFrame({"id": ["007", "Zoë", "a b"], "q1": [1, 0, 1], "q2": [2, 0, 1]})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table{plugin.traits.suffix}")
        cast(Writer, plugin).write([frame[:2], frame[2:]], path)
        read = _read(plugin, path).to_pandas()
    require(read.astype(str).to_dict("list") == frame.astype(str).to_dict("list"), "it does not")


def _findings(module: object, awkward: bool) -> list[Finding]:
    manager = pluggy.PluginManager("personfit")
    manager.add_hookspecs(hooks)
    manager.register(module)
    before, after = manager.hook.personfit_check_responses, manager.hook.personfit_check_fit
    require(before.get_hookimpls() or after.get_hookimpls(), "it implements neither hook")
    found = []
    for bank in map(sample_bank, ("2pl", "grm")):
        codes = sample_codes(bank, 0.3 * awkward, 400)
        if awkward:
            codes[0], codes[1], codes[:, 0], codes[:, 1] = -1, 0, -1, 1
        responses = Responses.from_codes(codes, bank.names)
        fit = Calibration(bank=bank, latents=(Latent(),))
        for supplied in (False, True):
            evidence = Evidence(responses, "row {}".format, supplied)
            answers = before(evidence=evidence) + after(
                evidence=evidence, responses=responses, fit=fit
            )
            found += [finding for answer in answers for finding in answer]
    require([isinstance(each, Finding) for each in found], "it must yield `Finding`s")
    return found


def lets_clean_data_through(module: object) -> None:
    for finding in _findings(module, awkward=False):
        require(finding.level != "error", finding.message)


def copes_with_blank_rows_and_constant_items(module: object) -> None:
    _findings(module, awkward=True)


def adds_sections(module: object) -> None:
    raise Skip("it needs a finished run, and a report names any section that fails")

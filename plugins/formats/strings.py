import re
from collections.abc import Callable, Iterator
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from statistics import median_high

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import DataError, Fix, FormatTraits, SettingsError, hookimpl, listing
from personfit.core.tables import UNANSWERED, WRONG, Origin, characters, without_header
from personfit.plugins.formats._control import Control, is_control_file
from personfit.plugins.formats._string_layout import (
    is_title,
    line_pattern,
    refuse_blocks,
    refuse_joined_ids,
)
from personfit.plugins.formats._text import head_lines, open_text

_TEXT_SUFFIXES = ("", ".txt", ".dat", ".prn", ".asc", ".rsp", ".csv", ".tsv", ".con", ".ctl")
_BATCH_LINES = 20_000  # A few megabytes.

Lines = Iterator[tuple[int, str]]
Splitter = Callable[[int, str], tuple[str, str]]
"""From a line and its number to the id and the answers."""


@hookimpl(trylast=True)
def personfit_recognise(path: Path, role: str) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if role != "responses" or not path.is_file() or suffix not in _TEXT_SUFFIXES:
        return None
    lines = [line for line in head_lines(path) if line.strip()]
    matches = map(line_pattern(lines).fullmatch, lines)
    strings = [match for match in matches if match and len((match["id"] or "").split()) < 4]
    return "strings" if len(strings) > 0.7 * len(lines) or is_control_file(lines) else None


@attrs.frozen
class Strings:
    """One line a person, one character an answer, as in `00123 1101.01` or a Winsteps control file.

    Positions count from 1, as in "7-26". With them, a blank is a missing answer.
    """

    traits = FormatTraits(
        label="Response strings", example_file=("x.txt", "P7 1101.0\nP8 010011\n")
    )

    response_positions: str | None = None
    id_positions: str | None = None
    encoding: str | None = None
    skip_rows: tuple[int, ...] = ()

    def read(self, path: Path) -> Iterator[pa.Table]:
        head = head_lines(path, self.encoding)
        if is_control_file(head):
            return self._controlled(path)
        head = [line for n, line in enumerate(head, 1) if line.strip() and n not in self.skip_rows]
        if self.response_positions is None:
            return self._free(path, head)
        answers = _span(self.response_positions)
        around = slice(answers.start) if answers.start else slice(answers.stop, None)
        ids = _span(self.id_positions) if self.id_positions else around
        origin = Origin(notes=_unread(head, ids, answers))
        return _tables(self._lines(path), _fixed(ids, answers), origin)

    def companions(self, path: Path) -> list[Path]:
        if not is_control_file(head_lines(path, self.encoding)):
            return []
        return Control.read(line for _, line in self._lines(path, blank=True)).data_files(path)

    def _lines(self, path: Path, blank: bool = False) -> Lines:
        with open_text(path, self.encoding) as file:
            lines = enumerate((line.lstrip("\ufeff").rstrip("\n\x1a") for line in file), 1)
            yield from ((number, line) for number, line in lines if blank or line.strip())

    def _free(self, path: Path, head: list[str]) -> Iterator[pa.Table]:
        """Ids and answers with a space between them."""
        pattern = line_pattern(head)
        matches = list(filter(None, map(pattern.fullmatch, head)))
        length = median_high([len(match["answers"]) for match in matches] or [0])
        usual = [match for match in matches if len(match["answers"]) == length]
        alphabet = set("".join(match["answers"] for match in usual[len(usual) // 2 :]))
        refuse_blocks([match["id"] or "" for match in usual[len(usual) // 2 :]], alphabet)
        if not any(match["id"] for match in usual):
            refuse_joined_ids([match[0].rstrip() for match in usual])

        def titled(numbered: tuple[int, str]) -> bool:
            return numbered[0] in self.skip_rows or is_title(numbered[1], length, alphabet, pattern)

        def split(number: int, line: str) -> tuple[str, str]:
            match = pattern.fullmatch(line)
            if match and len(match["answers"]) == length:
                ids = line[_span(self.id_positions)] if self.id_positions else match["id"]
                return ids or "", match["answers"]
            if number in self.skip_rows:
                return line if any(other["id"] for other in usual) else "", " " * length
            raise DataError(
                f"Line {number} does not end in {length} answers, as the others do. Mend it, or "
                "say where the answers stand with `response_positions`. If it is no person, use "
                f"{Fix(skip_rows=[number])}."
            )

        origin = Origin(titles=[[line] for _, line in takewhile(titled, self._lines(path))])
        return _tables(dropwhile(titled, self._lines(path)), split, origin)

    def _controlled(self, path: Path) -> Iterator[pa.Table]:
        control = Control.read(line for _, line in self._lines(path, blank=True))
        answers = _span(self.response_positions) if self.response_positions else control.answers
        ids = _span(self.id_positions) if self.id_positions else control.ids
        files = control.data_files(path)
        valid, other = control.valid_codes(), control.invalid_score()
        if files:
            lines = chain.from_iterable(self._lines(file, blank=True) for file in files)
            numbered: Lines = enumerate((line for _, line in lines), 1)
        else:
            numbered = islice(self._lines(path, blank=True), control.last_line, None)
        persons = ((n, line) for n, line in numbered if line.strip() and not line.startswith(";"))
        note = f"Read as a Winsteps control file, with settings up to line {control.last_line}."
        options = sorted({*valid.values()} - {"", WRONG})
        stated, invalid = Origin(notes=[note], key=control.key or None, options=options), set()
        for table in _tables(persons, _fixed(ids, answers), stated, control.width):
            origin, first = Origin.of(table), int(table.column_names[0] == "id")
            cells = [column.combine_chunks() for column in table.columns[first:]]
            spellings = [[code.strip() for code in c.dictionary.to_pylist()] for c in cells]
            invalid |= {*chain(*spellings)} - valid.keys() - UNANSWERED
            # A line with no answer at all is an absentee's, and earns no score.
            absent = np.all(
                [np.equal(s, "")[c.indices] for s, c in zip(spellings, cells, strict=True)], axis=0
            )
            columns = [
                pa.array([valid.get(code, other) for code in spelt]).take(
                    pa.array(column.indices.to_numpy(), mask=absent)
                )
                for spelt, column in zip(spellings, cells, strict=True)
            ]
            if len(set(control.labels)) == len(control.labels) == len(columns):
                table = pa.table(
                    [*table.columns[:first], *columns],
                    [*table.column_names[:first], *control.labels],
                )
            else:
                table = without_header(columns, table[0] if first else None)
            if invalid:
                verdict = f"Read as {other or 'no answer'}, as CODES= lacks them"
                origin = origin._replace(notes=[note, f"{verdict}: {listing(sorted(invalid))}."])
            yield origin.stamp(table)


def _tables(lines: Lines, split: Splitter, origin: Origin, width: int = 1) -> Iterator[pa.Table]:
    while batch := list(islice(lines, _BATCH_LINES)):
        ids, answers = zip(*(split(*line) for line in batch), strict=True)
        if width == 1:
            columns = characters(answers)
        else:
            whole, starts = pa.array(answers), range(0, len(answers[0]), width)
            columns = [
                pc.utf8_slice_codeunits(whole, i, i + width).dictionary_encode() for i in starts
            ]
        table = without_header(columns, pa.array(ids) if any(ids) else None)
        yield origin._replace(rows=[number for number, _ in batch]).stamp(table)


def _fixed(ids: slice, answers: slice) -> Splitter:
    return lambda _, line: (line[ids].strip(), line.ljust(answers.stop)[answers])


def _unread(lines: list[str], ids: slice, answers: slice) -> list[str]:
    filled = {index for line in lines for index, sign in enumerate(line) if sign.strip()}
    positions = range(max(filled, default=0) + 1)
    unread = sorted(filled - {*positions[ids], *positions[answers]})
    shown = listing((index + 1 for index in unread), 50).replace("'", "")
    return [f"Left out, as neither id nor answers: the positions {shown}."] if unread else []


def _span(positions: str) -> slice:
    match = re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", positions)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise SettingsError(f"Positions look like 7-26, counting from 1, not {positions!r}.")
    return slice(int(match[1]) - 1, int(match[2]))

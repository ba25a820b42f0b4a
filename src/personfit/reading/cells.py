"""Turns the cells of an item's column into scores."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from personfit.core import MISSING, Codes, DataError, Floats, Ints, SettingsError
from personfit.core.tables import MOST_CATEGORIES, UNANSWERED, WRONG, token
from personfit.options.source import Source
from personfit.reading.recode import HIGHEST, NO_ANSWER, Recode, canonical, mark

UNKNOWN = -2
"""The code of a cell that makes no sense."""
_OUT_OF = re.compile(r"(\S+?)\s*/\s*([\d.,]+)")
# Unless a key has them, these more likely mean no answer than a wrong one.
_NO_OPTION = re.compile(
    r"-?(0|8|9+)|\W*(omit(ted)?|blank|skip(ped)?|absent|missing|(un|not? )(answer|reach)\w*)\W*"
)


def distinct(column: Any) -> tuple[list[str], Ints]:
    """The spellings in a column, and which of them each cell has."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    spelt = ["" if value is None else str(value).strip() for value in column.dictionary.to_pylist()]
    if not column.null_count:
        return spelt, column.indices.to_numpy()
    return [*spelt, ""], column.indices.cast(pa.int32()).fill_null(len(spelt)).to_numpy()


def tally(column: Any) -> Counter[str]:
    """How often each spelling occurs, apart from the usual ones for no answer."""
    spellings, cells = distinct(column)
    counts: Counter[str] = Counter()
    for spelt, count in zip(spellings, np.bincount(cells).tolist(), strict=False):
        if count and spelt.casefold() not in UNANSWERED:
            counts[spelt] += count
    return counts


def values_in(column: Any) -> set[str]:
    """The different answers in a column, as tokens."""
    return set(map(token, tally(column)))


def option_number(spelt: str) -> int:
    """A number for an option that is the same in every file, and fits half precision. A is 1."""
    if re.fullmatch("[0-9]{1,2}", spelt):
        return int(spelt)
    if re.fullmatch("[a-z]", spelt):
        return ord(spelt) - ord("a") + 1
    return 100 + zlib.crc32(spelt.encode()) % 1900


def in_version(item: str, version: str) -> str:
    """The name of an item as one version of the test has it."""
    return f"{item} [{version}]"


@attrs.frozen
class CellScorer:
    """The rule from what a cell says to its score, and a record of what it has met."""

    missing: frozenset[str]
    recode: Recode
    omits: str | None
    unordered: bool = False
    """Whether cells name categories. Until all are known, each item numbers them as they come."""
    key: Mapping[str, frozenset[str]] | None = None
    """The right options of each item, where cells hold chosen options."""
    versions: Sequence[str] = ()
    """Those that have a key of their own."""
    options: frozenset[str] = frozenset()
    """The single characters that count as options."""
    fractions: dict[str, dict[float, int]] = attrs.field(factory=lambda: defaultdict(dict))
    """Each item's part marks. Until all are known, they have codes from the highest down."""
    wholes: dict[str, set[int]] = attrs.field(factory=lambda: defaultdict(set))
    recoded: dict[str, set[int]] = attrs.field(factory=lambda: defaultdict(set))
    """The codes that `recode` has given to each item."""
    spellings: dict[str, dict[int, str]] = attrs.field(factory=lambda: defaultdict(dict))
    """Each item's options or categories, by number."""
    maxima: dict[str, float | None] = attrs.field(factory=dict)
    """The points of each item whose header or cells state them; None for an unstated number."""

    @classmethod
    def of(cls, source: Source, unordered: bool = False) -> Self:
        missing, recode = frozenset(map(canonical, source.missing)), Recode.of(source.recode)
        if clash := sorted(m for m in missing if recode.exact.get(m, NO_ANSWER) != NO_ANSWER):
            raise SettingsError(f"{clash[0]!r} is both a missing code and in `recode`.")
        return cls(missing=missing, recode=recode, omits=source.omits, unordered=unordered)

    def keyed(
        self, key: Mapping[str, frozenset[str]], versions: Sequence[str], valid: Iterable[str] = ()
    ) -> Self:
        """With a key. `valid` are options that the file declares."""
        right = {option for options in key.values() for option in options}
        if clash := sorted(right & self.missing):
            raise DataError(f"{clash[0]!r} is both a missing code and in the key.")
        # A mark well beyond every keyed option, such as 8 beside 1 to 5, stands for no answer.
        near = {chr(ord(o) + d) for o in right if len(o) == 1 for d in range(-4, 3) if ord(o) > 4}
        near = {option for option in near if option.isalnum() and not _NO_OPTION.fullmatch(option)}
        options = frozenset(near | right | set(map(token, valid)))
        return attrs.evolve(self, key=key, versions=versions, options=options, unordered=False)

    def absorb(self, others: Sequence["CellScorer"]) -> bool:
        """Add what copies of it have met. False, with nothing added, where they had to confer."""
        maxima = {pair for scorer in (self, *others) for pair in scorer.maxima.items()}
        if len(maxima) > len(dict(maxima)) or any(any(o.fractions.values()) for o in others):
            return False
        self.maxima.update(maxima)
        for other in others:
            for ours, theirs in ((self.wholes, other.wholes), (self.recoded, other.recoded)):
                for item, codes in theirs.items():
                    ours[item] |= codes
            for item, spellings in other.spellings.items():
                self.spellings[item] = spellings | self.spellings[item]
        return True

    def read(
        self, column: Any, item: str, versions: Ints | None = None
    ) -> tuple[Codes, Floats | None]:
        """The codes and, with a key, the options' numbers. `versions` has each row's version."""
        if self.versions and versions is not None:
            codes, options = np.empty(len(column), np.int8), np.empty(len(column), np.float16)
            for number, version in enumerate(self.versions):
                if len(rows := np.flatnonzero(versions.clip(0) == number)):
                    codes[rows], options[rows] = self.read(
                        column.take(rows), in_version(item, version)
                    )
            return codes, options
        plain = not (self.key or self.unordered or self.recode.exact or self.missing & {"0", "1"})
        if plain and pa.types.is_integer(column.type):
            low, high = (end.as_py() for end in pc.min_max(column).values())
            if low is not None and low >= 0 and high <= 1:
                blank = self.code("", item) if column.null_count else 0
                return column.cast(pa.int8()).fill_null(blank).to_numpy(zero_copy_only=False), None
        spellings, cells = distinct(column)
        codes = np.array([self.code(cell, item) for cell in spellings], np.int8).take(cells)
        if self.key is None:
            return codes, None
        numbers = [self._option(cell, item, self.key[item]) for cell in spellings]
        return codes, np.array(numbers, np.float16).take(cells)

    def stated(self, cell: str) -> float | None:
        """The score that the options give a cell, or `NO_ANSWER`."""
        if (score := self.recode.spelt_out(cell)) is not None:
            return score
        if cell.casefold() in UNANSWERED or (self.missing and canonical(cell) in self.missing):
            return NO_ANSWER
        return self.recode.by_pattern(cell)

    def is_numeric(self, cell: str) -> bool:
        earned = out_of[1] if (out_of := _OUT_OF.fullmatch(cell)) else cell
        return self.stated(earned) is not None or mark(token(earned)) is not None

    def code(self, cell: str, item: str) -> int:
        """A cell's score, `MISSING` or `UNKNOWN`."""
        if (score := self.stated(cell)) == NO_ANSWER:
            return MISSING
        if self.unordered:
            return self._of_label(cell if score is None else f"{score:g}", item)
        if score is not None:
            self.recoded[item].add(code := self._of_mark(score, item))
            return code
        if self.key is not None:
            return self._of_option(token(cell), self.key[item])
        if out_of := _OUT_OF.fullmatch(cell):
            if self.maxima.get(item) is None:
                self.maxima[item] = mark(token(out_of[2]))
            # Fractions such as 1/2 and 3/4 are answers, not marks.
            same = self.maxima[item] == mark(token(out_of[2]))
            return self.code(out_of[1], item) if same else UNKNOWN
        score = mark(token(cell))
        return UNKNOWN if score is None or not 0 <= score <= HIGHEST else self._of_mark(score, item)

    def _of_label(self, cell: str, item: str) -> int:
        labels = self.spellings[item]
        codes = {canonical(label): code for code, label in labels.items()}
        if (code := codes.get(canonical(cell), len(labels))) > HIGHEST - 1:
            return UNKNOWN
        labels.setdefault(code, cell)
        return code

    def _of_mark(self, score: float, item: str) -> int:
        if score.is_integer():
            self.wholes[item].add(int(score))
            return int(score)
        codes = self.fractions[item]
        if score not in codes and len(codes) == MOST_CATEGORIES:
            return UNKNOWN
        return codes.setdefault(score, HIGHEST - len(codes))

    def _option(self, cell: str, item: str, right: frozenset[str]) -> float:
        """An option's number. No answer, and several marks, are blank: they never match."""
        spelt = token(cell)
        single = spelt in right or spelt in self.options or _is_worded(spelt, right)
        if not single or spelt == WRONG or self.stated(cell) == NO_ANSWER:
            return np.nan
        number = option_number(spelt)
        self.spellings[item].setdefault(number, cell if len(spelt) > 1 else spelt.upper())
        return number

    def _of_option(self, spelt: str, right: frozenset[str]) -> int:
        if spelt in right:
            return 1
        # Several marks, as in A,C, are wrong too.
        marks = set(re.sub(r"[\s,;/|]", "", spelt))
        is_option = spelt in self.options or (bool(marks) and marks <= self.options)
        wrong = is_option or spelt == WRONG or _is_worded(spelt, right)
        return 0 if wrong or self.omits == "wrong" else UNKNOWN


def _is_worded(spelt: str, right: frozenset[str]) -> bool:
    """Where the key holds a word or a longer number, nearly any entry is an answer."""
    return any(len(option) > 1 for option in right) and not _NO_OPTION.fullmatch(spelt)

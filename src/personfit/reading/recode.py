"""The user's own table from answers to scores."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import attrs

from personfit.core import SettingsError
from personfit.core.names import wildcards
from personfit.core.tables import BLANKS, folded, token

HIGHEST = 127  # A score is one signed byte.
NO_ANSWER = -1.0
_DECIMAL = re.compile(r"-?(\d*\.?\d+(e[+-]\d\d?)?|0,\d+|\d+,(5|\d\d+))", re.ASCII)


@lru_cache(maxsize=4096)
def mark(spelt: str) -> float | None:
    """A token as a number. A comma is a decimal sign, except where 1,3 may be two options."""
    plain = spelt.replace("−", "-")
    return round(float(plain.replace(",", ".")), 6) if _DECIMAL.fullmatch(plain) else None


def canonical(cell: object) -> str:
    """One spelling for 0.5, .50 and 0,5, and for words in any letter case."""
    value = mark(spelt := token(cell))
    return folded(spelt) if value is None else f"{value + 0:.15g}"


@attrs.frozen
class Recode:
    """The option `recode`. Answers that are spelt out come first, then the patterns in order."""

    exact: Mapping[str, float]
    patterns: tuple[tuple[re.Pattern[str], float], ...]

    @classmethod
    def of(cls, given: Any) -> "Recode":
        if given is None:
            return cls({}, ())
        if not isinstance(given, Mapping):
            raise SettingsError('`recode` is a table of answers and scores, as in {"Agree": 4}.')
        exact, patterns = {}, []
        for answer, value in given.items():
            spelt, score = folded(str(answer)), _score(answer, value)
            if not spelt:
                raise SettingsError("`recode` cannot score an empty cell. Use `omits='wrong'`.")
            # In a coding guide, 01 is not 1.
            exact[spelt if re.match(r"0\d", spelt) else canonical(answer)] = score
            if spelt != "?" and re.search(r"[*?]", spelt):
                patterns.append((wildcards(spelt), score))
        return cls(exact, tuple(patterns))

    def spelt_out(self, cell: str) -> float | None:
        return self.exact.get(folded(cell), self.exact.get(canonical(cell))) if self.exact else None

    def by_pattern(self, cell: str) -> float | None:
        if not self.patterns:
            return None
        # 4.0 is only 4, so that *.* matches fractions alone. But 01 is also 01.
        spellings = [canonical(cell), re.sub(r"(?<=\d)[.,]0*$", "", folded(cell))]
        matches = (score for form, score in self.patterns if any(map(form.fullmatch, spellings)))
        return next(matches, None)


def _score(answer: object, value: object) -> float:
    if value is None or token(value) in BLANKS | {"missing"}:
        return NO_ANSWER
    score = mark(token(value))
    if score is None or not 0 <= score <= HIGHEST:
        raise SettingsError(
            f"`recode` gives {str(answer)!r} the score {value!r}. A score is a number from 0 to "
            f"{HIGHEST}, or NA for no answer."
        )
    return score

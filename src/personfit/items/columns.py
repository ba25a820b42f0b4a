"""What the headers of an item table mean, whichever program wrote them."""

import re
from collections.abc import Collection

import attrs
import numpy as np
import pandas as pd

from personfit.core.errors import DataError, listing
from personfit.core.tables import plain_name
from personfit.reading.numbers import is_error_column, loose_numbers, numbers

# A name that ends in # takes the number in the header.
_SYNONYMS = {
    "a": "a|slope|alpha|di?scr(im(ination)?|mn)?|z1",
    "b": "b|beta|delta|diff(iculty)?|dffclt|measure|loc(ation)?|thresh(old)?|xsi(item)?",
    "c": "c|(pseudo)?guess(ing)?|gussng|(lower)?asymptote",
    "d": "d|intercept|easiness",
    "g": "g",
    "u": "u|upper(asymptote)?",
    "logit_c": "logit(g|c|guess(ing)?)",
    "logit_u": "logitu",
    "a#": "(?:a|z|slope)#",
    "b#": "(?:b|beta|delta|step|thresh(?:old)?|extrmt|catgr)#(?:difficulty)?",
    "c#": "c#",
    "d#": "(?:d|intercept)#",
    "ak#": "ak#",
    "tau#": "tau(?:cat)?#",
    "axsi#": "axsicat#",
    "loading#": "bcat#dim0?1",
    "model": "model",
    "scaling": "scaling(constant|factor)?|dconst(ant)?",
}
_DRESSED = "(?:irt|item|par|param|rasch)?(?:{})(?:par|param|parameter|est|estimate|value)?"
_PARAMETER_LIKE = re.compile(
    r"^(ak?|[b-dgtu]|cat|z)\d+$|^(lower|upper|(log)?s)$|bcat\d|tau|step|thresh|delta|^(item)?loc"
    r"|logit|asym|slope|guess|slip|intercept|offset|lambda|xsi|zeta|^beta"
)
_NORMAL_OGIVE = 1.7


@attrs.define
class Columns:
    """A table under our names, from which each notation takes the columns that it explains."""

    table: pd.DataFrame
    headers: dict[str, str]
    """The user's header for each of our names."""

    def __contains__(self, name: str) -> bool:
        return name in self.table

    def get(self, name: str, default: float = np.nan) -> "pd.Series[float]":
        if name not in self.table:
            return pd.Series(default, self.table.index)
        return numbers(self.table[[name]].set_axis([self.header(name)], axis=1), self.header(name))

    def take(self, name: str, default: float = np.nan) -> "pd.Series[float]":
        values = self.get(name, default)
        self.table = self.table.drop(columns=name, errors="ignore")
        return values

    def numbered(self, stem: str) -> list[str]:
        names = [name for name in self.table.columns if re.fullmatch(rf"{stem}\d+", name)]
        return sorted(names, key=lambda name: int(name.removeprefix(stem)))

    def take_all(self, stem: str) -> pd.DataFrame:
        return pd.DataFrame({n: self.take(n) for n in self.numbered(stem)}, self.table.index)

    def header(self, name: str) -> str:
        return self.headers.get(name, name)

    def quoted(self, *names: str) -> str:
        return listing(map(self.header, names))

    def has_header(self, pattern: str) -> bool:
        """Whether the table came with a header that only one program writes."""
        return any(re.fullmatch(pattern, _plain(header)) for header in self.headers.values())

    def unexplained(self) -> list[str]:
        """Columns of numbers that are named like parameters."""
        return [
            name
            for name in self.table.columns
            if not re.fullmatch(r"[abcu]|b[1-9]\d*", name)
            and _PARAMETER_LIKE.search(_plain(name))
            and not is_error_column(self.header(name))
            and (loose_numbers(self.table[name]).fillna(0) % 1 != 0).any()
        ]


def under_our_names(table: pd.DataFrame, declared: Collection[str]) -> Columns:
    """`declared` are the columns of a plugin's model, which mean what it says."""
    spelling = {name.casefold(): name for name in declared}
    theirs = [str(name).strip() for name in table.columns]
    headers: dict[str, str] = {}
    kept: list[int] = []
    for index, header in enumerate(theirs):
        name = header if header in declared else spelling.get(header.casefold())
        if name is None and _is_scaling(header, table.iloc[:, index], theirs):
            name = "scaling"
        name = name or _our_name(header)
        if name in headers:
            first = table.iloc[:, kept[list(headers).index(name)]]
            if first.equals(table.iloc[:, index]):
                continue
            raise DataError(
                f"The columns {headers[name]!r} and {header!r} give the same thing, but differ. "
                "Remove one of them."
            )
        headers[name] = header
        kept.append(index)
    return Columns(table.iloc[:, kept].set_axis(list(headers), axis=1), headers)


def _plain(header: str) -> str:
    return plain_name(re.sub(r"(?i)^items\.", "", header))  # As R flattens mirt's list.


def _our_name(header: str) -> str:
    for ours, theirs in _SYNONYMS.items():
        if match := re.fullmatch(_DRESSED.format(theirs.replace("#", r"(\d+)")), _plain(header)):
            return ours.replace("#", str(int(match[1]))) if "#" in ours else ours
    return header if is_error_column(header) else header.casefold()


def _is_scaling(header: str, column: "pd.Series[str]", headers: list[str]) -> bool:
    """Whether a column holds D. `d` may also be an intercept, and `scale` may number a subtest."""
    if _plain(header) not in ("d", "scale"):
        return False
    values = loose_numbers(column).dropna()
    ogive = (values - _NORMAL_OGIVE).abs() < 0.005
    stands_out = header == "D" and not {"b", "b1"}.isdisjoint(headers)
    return bool((ogive | (values == 1)).all() and (ogive.any() or stands_out))

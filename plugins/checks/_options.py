"""What the chosen options say about the key: miskeyed items, and versions with another key."""

from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from personfit.core import Bools, Evidence, Finding, Fix, Floats, Ints
from personfit.plugins._layers import OPTION
from personfit.plugins.checks._other_keys import Version, option_sums, other_versions
from personfit.plugins.checks._scores import CHANCE_OF_A_WARNING, FEWEST_ANSWERS, LONG_TEST

_MOST_OPTIONS = 10  # Rarer answers to an item say nothing of its key.
_MOST_NAMED, _MOST_SPELT = 10, 12  # A message stays a few lines long.
_RUN = 8  # Honest answers seldom have so many of one option in a row.
_BEYOND_A_FAVOURITE = 1.4  # A key's options are chosen so much more than any one letter.
_COPIED = 0.85  # Those who agree this much with a key have copied it: examinees make mistakes.
_FEWEST_SHARED = 4  # Fewer mistakes may be a source's by chance.
_LIKELY_Z = 2  # Enough where most chose one wrong option.
_LIKE_A_KEY = 0.4
"""An option's correlation with the rest of the test, as a share of the usual key's."""


class Choices(NamedTuple):
    """The options that the sample chose."""

    chosen: Ints
    """(persons, items): the place among the item's commonest options; -1 for any other answer."""
    keyed: Bools
    """(items, options)."""
    spellings: list[list[str]]


def key_findings(evidence: Evidence, rest: Floats) -> Iterator[Finding]:
    """`rest` has, for each cell of the sample, the person's score on the other items."""
    if OPTION not in evidence.responses.layers:
        return
    choices = _choices(evidence)
    counts = option_sums(choices.chosen, _MOST_OPTIONS)
    judged = counts.sum(axis=1) >= FEWEST_ANSWERS
    commonest_is_wrong = counts.max(axis=1) > (counts * choices.keyed).max(axis=1)
    wrong = int(commonest_is_wrong[judged].sum())
    # With `keep` for every item, the user has said that the key is right.
    level: Literal["error", "warning"] = (
        "warning" if evidence.vouched >= {*evidence.responses.names} else "error"
    )
    escape = (
        f" If the key is right for everybody, use {Fix(keep=['*'])}." if level == "error" else ""
    )
    found = other_versions(choices.chosen, choices.keyed)
    candidates = (version for version in found if not _is_a_source(evidence, choices, version))
    if versions := [version for version in candidates if _is_a_key(choices, version)]:
        level = level if any(version.sure for version in versions) else "warning"
        followers = " ".join(_described(evidence, choices, version) for version in versions)
        message = (
            f"Are versions of the test pooled? {followers} If so, "
            "their scores are wrong: give a `key` for each version, and the persons a column "
            f"'version'. If it may be a chatbot's or a stolen key, give `answer_sources`.{escape}"
        )
        yield Finding(level, message, evidence.responses.names, urgent=True)
    elif wrong > max(0.6 * judged.sum(), 5) and not _is_only_hard(choices, counts):
        message = (
            f"Is this the key of another version? On {wrong} of {judged.sum()} items the commonest "
            f"option is not the keyed one. With a wrong `key`, the scores are wrong.{escape}"
        )
        yield Finding(level, message, evidence.responses.names, urgent=True)
    elif judged.any():
        yield from _miskeyed(evidence, choices, counts, rest)


def _choices(evidence: Evidence) -> Choices:
    sample = evidence.responses.sample
    numbers = np.full((sample.n_items, sample.n_persons), -1, np.int16)
    for chunk in sample.chunks:
        for packed in chunk.packs:
            options = np.nan_to_num(packed.layers[OPTION].astype(np.float32), nan=-1)
            numbers[packed.columns, chunk.start + packed.rows[:, None]] = options
    correct = sample.dense().T > 0
    if sample.n_items >= LONG_TEST:  # Papers that were copied count once.
        papers = pd.util.hash_pandas_object(pd.DataFrame(numbers.T), index=False)
        mistakes = (~correct & (numbers >= 0)).sum(axis=0)
        numbers[:, papers.duplicated().to_numpy() & (mistakes > 3)] = -1
    numbers[_filled_in(numbers, correct)] = -1
    chosen = np.full(numbers.shape, -1)
    keyed, spellings = np.zeros((sample.n_items, _MOST_OPTIONS), bool), []
    for item, (name, right) in enumerate(zip(sample.names, correct, strict=True)):
        given = numbers[item] >= 0
        counts = np.bincount(numbers[item, given])
        common = np.argsort(-counts, kind="stable")[: min(_MOST_OPTIONS, np.count_nonzero(counts))]
        places = np.full(len(counts), -1)
        places[common] = np.arange(len(common))
        chosen[item, given] = places[numbers[item, given]]
        keyed[item, chosen[item, right & (chosen[item] >= 0)]] = True
        spelt = evidence.options.get(name, {})
        spellings.append([spelt.get(number, str(number)) for number in common.tolist()])
    return Choices(chosen.T, keyed, spellings)


def _filled_in(numbers: Ints, right: Bools) -> Bools:
    """(items, persons): long, mostly wrong runs of one option, which make sound items look weak."""
    filled, starts = np.zeros(numbers.shape, bool), max(len(numbers) - _RUN + 1, 0)
    parts = [slice(step, step + starts) for step in range(_RUN)]
    runs = np.logical_and.reduce([numbers[part] == numbers[:starts] for part in parts])
    runs &= np.sum([right[part] for part in parts], axis=0, dtype=np.int8) <= _RUN // 2
    for part in parts:
        filled[part] |= runs
    return filled


def _spelt(choices: Choices, key: Ints) -> list[str]:
    pairs = zip(choices.spellings, key.tolist(), strict=True)
    return [spelt[place] if place >= 0 else "?" for spelt, place in pairs]


def _is_a_source(evidence: Evidence, choices: Choices, version: Version) -> bool:
    """Whether an outside pattern makes most of their key's mistakes, on the items that it has."""
    names, patterns = evidence.responses.names, evidence.patterns
    if patterns is None or (options := patterns.on(names).options) is None:
        return False
    spelt = _spelt(choices, version.key)
    for own in options:
        items = np.flatnonzero(version.differs & ~np.isnan(own))
        shared = sum(evidence.options.get(names[at], {}).get(own[at]) == spelt[at] for at in items)
        if shared >= max(_FEWEST_SHARED, len(items) / 2):
            return True
    return False


def _is_only_hard(choices: Choices, counts: Floats) -> bool:
    """Whether most persons miss the commonest options too, and the key sorts them better."""

    def consistency(marked: Bools) -> float:
        scores = marked[np.arange(len(marked)), choices.chosen] & (choices.chosen >= 0)
        return float(scores.sum(axis=1).var() / (scores.var(axis=0).sum() + 1e-9))

    commonest = counts.argmax(axis=1)[:, None] == np.arange(counts.shape[1])
    scattered = counts.max(axis=1).sum() < counts.sum() / 2
    return bool(scattered and consistency(choices.keyed) > consistency(commonest))


def _is_a_key(choices: Choices, version: Version) -> bool:
    """Whether they follow a key. Copiers agree too, and so do guessers with a favourite option."""
    # A doubtful core was picked for agreeing.
    members, key = version.core if version.sure else version.members, version.key
    counts, by_option = option_sums(choices.chosen[members], _MOST_OPTIONS), Counter[str]()
    items = np.flatnonzero(version.differs)
    for item in items:
        by_option.update(dict(zip(choices.spellings[item], counts[item], strict=False)))
    agreeing = counts[items, key[items]].sum()
    # A copied paper has most answers right, unlike the key of a shuffled version.
    copied = agreeing > _COPIED * counts[items].sum() and len(items) < 0.65 * len(key)
    return bool(agreeing > _BEYOND_A_FAVOURITE * max(by_option.values()) and not copied)


@np.errstate(all="ignore")
def _miskeyed(evidence: Evidence, choices: Choices, counts: Floats, rest: Floats) -> list[Finding]:
    """A wrong option that surely draws the abler examinees, and does so more than the key."""
    names, keyed = evidence.responses.names, choices.keyed
    persons = counts.sum(axis=1, keepdims=True)
    sums, squares = (option_sums(choices.chosen, _MOST_OPTIONS, rest**k) for k in (1, 2))
    mean = sums.sum(axis=1, keepdims=True) / persons
    sd = np.sqrt(squares.sum(axis=1, keepdims=True) / persons - mean**2)
    ability = np.nan_to_num((sums / counts - mean) / sd)
    r = np.nan_to_num(ability * np.sqrt(counts / (persons - counts)), posinf=0, neginf=0)
    of_key, key_ability = (np.where(keyed, values, -np.inf).max(axis=1) for values in (r, ability))
    sure = -NormalDist().inv_cdf(CHANCE_OF_A_WARNING / np.count_nonzero(counts))
    # Where most choose one wrong option and few the key, little more evidence is needed.
    most = (counts > persons / 2) & (counts > 3 * (counts * keyed).sum(axis=1, keepdims=True))
    # Unless those few are able too, as in a group that was taught the other option.
    most &= key_ability[:, None] < 0
    better = ~keyed & (r > of_key[:, None]) & (ability > key_ability[:, None])
    better &= (r * np.sqrt(persons) > np.where(most, _LIKELY_Z, sure)) & (
        r > _LIKE_A_KEY * np.median(of_key)
    )
    better[np.isin(names, [*evidence.vouched, *evidence.reversed])] = False
    if not len(items := np.flatnonzero(better.any(axis=1))):
        return []
    likely = np.where(better, r, -1).argmax(axis=1)

    def described(item: int) -> str:
        spelt, shares = choices.spellings[item], counts[item] / persons[item]
        key = " or ".join(spelt[place] for place in np.flatnonzero(keyed[item])) or "its key"
        return (
            f"{names[item]!r} is likely {spelt[likely[item]]} (chosen by "
            f"{shares[likely[item]]:.0%}), not {key} ({shares[keyed[item]].sum():.0%})"
        )

    more = f"; and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    message = (
        "Miskeyed? The abler examinees prefer another option: the key of "
        f"{'; that of '.join(map(described, items[:_MOST_NAMED]))}{more}. The scores follow the "
        "key as given. Check the item, then mend the key, or use `drop` or `keep`."
    )
    named = tuple(names[item] for item in items)
    return [Finding("warning", message, named, urgent=True, code="miskeyed")]


def _described(evidence: Evidence, choices: Choices, version: Version) -> str:
    count = round(version.members.mean() * evidence.responses.n_persons)
    begins = " ".join(_spelt(choices, version.key)[:_MOST_SPELT])
    # Only the whole file's rows can be named.
    whole = evidence.responses.small
    one = f", such as {evidence.where(int(version.members.argmax()))}," if whole else ""
    return f"About {count:,} persons{one} follow a key that begins {begins}."

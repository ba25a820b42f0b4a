"""Times every feature through Python and through the command line, on a small and a large input.

Run `python benchmarks/features.py [SEED]`. Each job takes turns with the one that it is compared
with, since a machine's speed drifts. That is the default analysis of complete 0/1 answers, unless
another is named.
"""

import gc
import os
import sys
import tempfile
from collections import namedtuple
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from cheating import licensure
from measuring import measured
from tables import show

import personfit as pf

SIZES = {"small": (1200, 40), "large": (100_000, 60)}
ABERRANT = {"generators": ["cheating", "careless", "random", "lucky_guessing"]}
FEATURES = {
    "Default": ({}, {}, None),
    "lz\\* and the 36, ordinary fit": (
        {},
        {"statistics": "karabatsos", "primary": "lz_star"},
        None,
    ),
    "4% missing": ({"missing": 0.04}, {}, 1.3),
    "Five-point ratings": ({"model": "grm"}, {}, 2.5),
    "Ratings, 4% missing": ({"model": "grm", "missing": 0.04}, {}, None),
    "Six scales with styles": ({"model": "grm", "scales": 6, "styles": 0.4}, {}, None),
    "10% aberrant": (ABERRANT, {}, 3),
    "Options and a key": ({"choices": 4}, {"key": "key.csv"}, None),
    "Times": ({"timed": True}, {"times": "time_*"}, 2),
    "Simulated p-value, 4% missing": ({"missing": 0.04}, {"primary": "u3"}, 10),
    "Pairs within rooms of 50": ({}, {"pairs": "room"}, None),
    "Sites and a pass mark": ({}, {"by": "room", "cut_score": 25}, None),
    "Twelve sittings with retakers": ({}, {"sitting": "month"}, None),
    "Three answer sources": (
        {"choices": 4},
        {"key": "key.csv", "answer_sources": "sources.csv"},
        None,
    ),
    "Anchors": ({}, {"anchors": "anchors.csv", "scaling": 1}, None),
    "Against a baseline": ({}, {"baseline": "base"}, None),
}


Beside = namedtuple("Beside", ["name", "work", "times"], defaults=[1])
Job = namedtuple("Job", ["work", "beside", "target", "turns"], defaults=[None, 3])


def in_turns(jobs, repeats):
    """Each job's least seconds."""
    return np.min([[timeit(job, gc.enable, number=1) for job in jobs] for _ in range(repeats)], 0)


def command(*arguments):
    return measured(sys.executable, "-m", "personfit", *arguments)[1]


def analysis(responses, **options):
    return lambda: pf.analyze(responses, **options).persons


def feature(folder, size, shape, options, seed):
    """Seconds from a DataFrame to the table, from start-up to the report, and of the default."""
    data = pf.simulate(*size, **{"model": "3pl", "seed": seed, **shape})
    frame = data.responses if data.options is None else data.options
    frame = frame if data.times is None else frame.join(data.times.add_prefix("time_"))
    if "room" in options.values():
        frame = frame.assign(room=[f"room {row // 50}" for row in range(len(frame))])
    if "sitting" in options:
        rows = np.arange(len(frame))
        frame = frame.assign(month=[f"2026-{1 + 12 * row // len(rows):02}" for row in rows])
        frame = frame.set_axis(
            pd.Index([f"p{row % (len(rows) * 9 // 10)}" for row in rows], name="id")
        )
    frame.to_csv(folder / "data.csv")
    frame[:3].to_csv(folder / "sources.csv")
    data.items[::2].to_csv(folder / "anchors.csv")
    if data.key is not None:
        data.key.to_csv(folder / "key.csv")
    if "baseline" in options:
        pf.analyze(frame, out=folder / "base", report=False, write=())
    files = {"key", "anchors", "baseline", "answer_sources"}
    options = {k: folder / v if k in files else v for k, v in options.items()}
    robust = options.get("primary") != "lz_star"
    default = analysis(pf.simulate(*size, model="3pl", seed=seed).responses)
    in_python, usual = in_turns([analysis(frame, robust=robust, **options), default], 4)
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in options.items()] + ["--no-robust"] * (
        not robust
    )
    seconds = command("analyze", folder / "data.csv", *flags, "--out", folder / "out")
    return in_python, seconds, usual


def features(folder, seed):
    rows = {}
    for name, (shape, options, target) in FEATURES.items():
        small, large = (feature(folder, size, shape, options, seed) for size in SIZES.values())
        rows[name] = *small[:2], *large[:2], large[0] / large[2], target
    columns = [f"{size}, {way}" for size in SIZES for way in ("Python", "command")]
    table = pd.DataFrame.from_dict(rows, "index", columns=[*columns, "× default", "target"])
    show(table.rename_axis("seconds"))


def noisy_licensure(seed):
    """Real answers, repeated with 5% of them turned round, on which no search stops early."""
    (options, key, *_), rng = licensure(), np.random.default_rng(seed)
    scores = (options == key[options.columns]).to_numpy()[rng.integers(len(options), size=35_000)]
    return (scores ^ (rng.random(scores.shape) < 0.05)).astype(np.int8)


def floors(folder, seed):
    examples = Path(__file__).parents[1] / "examples"
    example, keyed_example = examples / "simulated-exam.csv", examples / "simulated-answers.csv"
    exam = pd.read_csv(example, index_col="id").drop(columns="school")
    large = pf.simulate(*SIZES["large"], model="3pl", seed=seed).responses
    keyed = pf.simulate(20_000, 170, model="2pl", choices=4, seed=seed)
    short, long = (pf.simulate(2000, n, model="2pl", seed=seed).responses for n in (1000, 5000))
    save, (left, right) = pf.analyze(large).save, np.ones((2, 2000, 680), np.float32)
    default = Beside("the default", analysis(large))
    imports = partial(measured, sys.executable, "-c", "import pandas, scipy.special")
    jobs = {
        "The README's example, start-up to report": Job(
            partial(
                command,
                "analyze",
                keyed_example,
                "--key",
                examples / "simulated-key.csv",
                "--out",
                folder / "keyed",
            ),
            Beside("importing pandas and scipy.special", imports),
            target=3,
            turns=9,
        ),
        "The example of 1,200 by school, start-up to report": Job(
            partial(command, "analyze", example, "--by", "school", "--out", folder / "example"),
            Beside("importing pandas and scipy.special", imports),
            target=3,
            turns=9,
        ),
        "One candidate against a loaded baseline": Job(
            analysis(exam[:1], baseline=pf.analyze(exam).baseline),
            Beside("the example's 1,200", analysis(exam)),
            target=0.05,
            turns=9,
        ),
        "CSV output of 100,000": Job(partial(save, folder / "csv", report=False), default, 0.5),
        "Excel output of 100,000": Job(
            partial(save, folder / "excel", write="excel", report=False), default
        ),
        "A whole run with all pairs of 20,000 × 170": Job(
            analysis(keyed.options, key=keyed.key, pairs=True),
            Beside("its three bare matrix products", lambda: left @ right.T, 3 * 10**2 / 2),
            target=3,
        ),
        "2,000 persons on 5,000 items": Job(
            analysis(long), Beside("five times 1,000 items", analysis(short), 5), target=1.3
        ),
        "Comparing two groups of 50,000": Job(
            partial(pf.compare, large, np.arange(100_000) % 2), default
        ),
    }
    if "PERSONFIT_SHARED" in os.environ:
        jobs["The licensure exam with noise, 35,000 × 170"] = Job(
            analysis(noisy_licensure(seed)), default
        )
    rows = {}
    for name, (work, (beside, other, times), target, turns) in jobs.items():
        seconds, others = in_turns([work, other], turns) * [1, times]
        rows[name] = seconds, beside, others, seconds / others, target
    columns = ["seconds", "beside", "its seconds", "ratio", "target"]
    show(pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("job"), 3)


if __name__ == "__main__":
    own_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    with tempfile.TemporaryDirectory() as temporary:
        features(Path(temporary), own_seed)
        floors(Path(temporary), own_seed)

"""Threads, streaming and Dask give the results of a single block."""

import os
import signal
import site
import tempfile
import threading

import numpy as np
import pandas as pd
import pytest
from commands import documented, package, personfit, pip_install
from distributed import Client, LocalCluster

import personfit as pf
from personfit.core import current_runner
from personfit.core.progress import listening
from personfit.options.settings import Execution
from personfit.parallel import open_runner

OPTIONS = {"statistics": "all", "model": "3pl"}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    responses = pf.simulate(26_000, 14, model="3pl", missing=0.02, seed=1).responses.reset_index()
    for number in range(13):
        responses[2000 * number : 2000 * (number + 1)].to_parquet(
            folder / f"part.{number}.parquet", index=False
        )
    return folder


@pytest.fixture(scope="module")
def expected(parts):
    return pf.analyze(parts, workers=1, block_cells=10**9, **OPTIONS).persons


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as running:
        yield running


def assert_same(persons, expected):
    pd.testing.assert_frame_equal(persons, expected, rtol=1e-9, atol=1e-9)


def test_parts_are_read_in_order(expected):
    assert list(expected.index) == [str(number) for number in range(1, 26_001)]


def test_threads(parts, expected):
    assert_same(pf.analyze(parts, workers=3, block_cells=9000, **OPTIONS).persons, expected)


def threads_of_steps(_=None):
    return set(current_runner().here(lambda _: threading.get_ident(), range(4)))


def test_a_task_on_a_worker_takes_its_own_steps_and_cannot_wait_for_the_pool():
    with open_runner(Execution(workers=2)) as runner:
        found = list(runner.here(lambda _: (threading.get_ident(), threads_of_steps()), range(6)))
    assert all(steps == {own} != {threading.get_ident()} for own, steps in found)


def test_a_lone_task_shares_out_its_steps():
    with open_runner(Execution(workers=2)) as runner:
        (steps,) = runner.here(threads_of_steps, [0])
    assert threading.get_ident() not in steps


def test_a_call_leaves_no_runner_in_use():
    pf.analyze(pf.simulate(200, 10, seed=1).responses, workers=2)
    assert threads_of_steps() == {threading.get_ident()}


def test_simulated_p_values_do_not_depend_on_workers():
    gappy = pf.simulate(400, 30, model="2pl", missing=0.05, seed=1).responses
    one, three = (pf.analyze(gappy, primary="u3", workers=count).persons for count in (1, 3))
    assert_same(three, one)


def test_streaming_through_disk(parts, expected, monkeypatch):
    files, temporary_file = [], tempfile.TemporaryFile

    def recorded(*arguments, **options):
        files.append(temporary_file(*arguments, **options))
        return files[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", recorded)
    monkeypatch.setenv("PERSONFIT_SPOOL_MB", "0")
    result = pf.analyze(parts, **OPTIONS)
    sizes = sorted(os.fstat(file.fileno()).st_size for file in files if not file.closed)
    # The answers take at least a byte each, and 40 statistics take eight bytes a person each.
    assert sizes[-2] > expected["answered"].sum()
    assert sizes[-1] > 40 * 8 * len(expected)
    assert_same(result.persons, expected)


def test_simulated_p_values_do_not_depend_on_blocks(exam):
    gappy = exam.responses.astype(float).mask(lambda x: (x.cumsum(axis=1) == 9) & (x == 0))[:150]
    one, many = (
        pf.analyze(gappy, primary="u3", block_cells=cells).persons for cells in (10**9, 200)
    )
    assert_same(many, one)


@pytest.mark.parametrize("lose_worker_in", [None, "Calibrating", "Scoring"])
def test_dask(parts, expected, cluster, lose_worker_in):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims = list(client.run(os.getpid).values())[:1]

    def listener(label, done, total):
        if label == lose_worker_in and done == (1 if total else 2) and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with listening(listener):
        persons = pf.analyze(parts, scheduler=cluster.scheduler_address, **OPTIONS).persons
    assert bool(victims) == (lose_worker_in is None)
    assert_same(persons, expected)


def test_third_party_plugins_and_studies_on_dask(parts, cluster, extras, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(site.addsitedir, str(extras))

    def table(name, *arguments):
        done = personfit(*arguments, "--out", tmp_path, "--no-report", packages=extras)
        assert done.returncode == 0, done.stderr
        return pd.read_csv(tmp_path / name)

    analyze = ("persons.csv", "analyze", parts, "--model", "4pl", "--statistics", "reproducibility")
    study = (
        "auc.csv",
        "study",
        "karabatsos",
        "--statistics",
        "reproducibility",
        "--generators",
        "slow_start",
    )
    for arguments in (analyze, study):
        assert_same(table(*arguments, "--scheduler", cluster.scheduler_address), table(*arguments))


def test_another_package_reads_a_layer_of_its_own_naming(cluster, tmp_path):
    code = documented("A statistic that reads a layer")
    pip_install(tmp_path / "site", package(tmp_path, "bluffing", code, {"bluff": "Bluff"}))
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(site.addsitedir, str(tmp_path / "site"))
    responses = pf.simulate(18_000, 8, missing=0.1, seed=2).responses
    confidence = pd.DataFrame(
        np.random.default_rng(0).integers(1, 100, responses.shape),
        responses.index,
        responses.columns,
    )
    responses.to_csv(tmp_path / "x.csv")
    confidence.sample(frac=1, random_state=0).to_csv(tmp_path / "sure.csv")

    def run(*arguments):
        return personfit(*arguments, cwd=tmp_path, packages=tmp_path / "site")

    analyze = "analyze", "x.csv", "--statistics", "bluff", "--drop", "item2", "--no-report"
    assert "reads the layer 'confidence'" in run(*analyze).stderr
    done = run(
        *analyze, "--layers", "confidence=sure.csv", "--scheduler", cluster.scheduler_address
    )
    assert done.returncode == 0, done.stderr
    expected = (confidence * (1 - responses)).drop(columns="item2").sum(axis=1)
    assert pd.read_csv(tmp_path / "x-personfit/persons.csv")["bluff"].tolist() == expected.tolist()
    assert "skipped declared direction" in run("plugins", "bluff", "--check").stdout

"""Item parameters and abilities, as other programs write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import personfit as pf

QUICK = {"primary": "lz_star", "robust": False}
NAMES = [f"q{number}" for number in range(1, 13)]
_rng = np.random.default_rng(0)
A, B, C = _rng.uniform(0.8, 1.8, 12), _rng.normal(0, 1, 12), _rng.uniform(0.1, 0.25, 12)
TAU = _rng.uniform(0.4, 1.0, (12, 1)) * [-1.0, -0.2, 1.2]
STEPS, K = B[:, None] + TAU, np.arange(1, 4)
SHARED = np.tile(TAU[0], (12, 1))


def table(**columns):
    """A matrix becomes a column for each step, numbered where its name has #."""
    flat = {}
    for name, values in columns.items():
        if np.ndim(values) == 2:
            flat |= {name.replace("#", str(k)): each for k, each in enumerate(values.T, 1)}
        else:
            flat[name] = values
    return pd.DataFrame(flat, NAMES)


def headed(headers, *columns):
    return table(**dict(zip(headers.split(","), columns, strict=True)))


def step_rows(**columns):
    flat = {name: np.broadcast_to(v, (12, 3)).ravel() for name, v in columns.items()}
    return pd.DataFrame(flat, [f"{name}_Cat{k}" for name in NAMES for k in K])


def in_one_row(frame):
    cells = {f"{item}.{name}": value for (item, name), value in frame.stack().items()}
    return pd.DataFrame(cells | {"GroupPars.MEAN_1": 0, "GroupPars.COV_11": 1}, ["par"])


def in_rows(frame):
    rows = [(*key, value) for key, value in frame.stack().items()]
    rows += [("GROUP", "MEAN_1", 0), ("GROUP", "COV_11", 1)]
    return pd.DataFrame(rows, columns=["item", "name", "value"]).assign(est=True, group="all")


TRUTH = {
    "rasch": table(b=B),
    "2pl": table(a=A, b=B),
    "3pl": table(a=A, b=B, c=C),
    "pcm": headed("b#", STEPS),
    "rsm": headed("b#", B[:, None] + SHARED),
    "gpcm": headed("a,b#", A, STEPS),
    "grm": headed("a,b#", A, STEPS),
}
A_, MIRT = A[:, None], headed("a1,d,g,u", A, -A * B, C, 1)
SUMS = (A_ * STEPS).cumsum(axis=1)
ONE, GPCM = {"scaling": 1}, {"scaling": 1, "model": "gpcm"}
ITEM_IRT = headed("item,alpha,beta", NAMES, A, B).reset_index(drop=True)
IDEAL, CLL = headed("a1,d", A, -abs(B)), "complementary log-log"
READ = {
    "mirt list": ("3pl", MIRT.add_prefix("items.").assign(means=0, F1=1), {}),
    "mirt in one row": ("3pl", in_one_row(MIRT), {}),
    "mirt in one column": ("3pl", in_one_row(MIRT).T, {}),
    "mirt values": ("3pl", in_rows(MIRT), {}),
    "mirt logits": ("3pl", headed("a1,d,logit(g),logit(u)", A, -A * B, logit(C), 999), {}),
    "mirt logits by R": ("2pl", headed("a1,d,logit.g.,logit.u.", A, -A * B, -999, 999), {}),
    "mirt graded": ("grm", headed("a1,d#", A, -A_ * STEPS), {}),
    "mirt gpcm": ("gpcm", headed("a1,ak0,ak#,d0,d#", A, 0, K + 0 * TAU, 0, -SUMS), {}),
    "mirt rsm": ("rsm", headed("a1,b#,c", 1, SHARED, -B), {}),
    "TAM xsi": ("rasch", headed("xsi,se.xsi", B, 0.21), {}),
    "TAM xsi with its model": ("rasch", headed("xsi,se.xsi", B, 0.21), {"model": "rasch"}),
    "TAM step rows": ("pcm", step_rows(**{"xsi": STEPS, "se.xsi": 0.1 * K}), {}),
    "TAM item_irt": ("2pl", ITEM_IRT, ONE),
    "TAM item_irt with its model": ("2pl", ITEM_IRT.assign(model="2PL"), ONE),
    "TAM item_irt with its guessing": ("3pl", ITEM_IRT.assign(guess=C), ONE),
    "TAM tau": ("gpcm", headed("alpha,beta,tau.Cat#", A, B, TAU), {}),
    "TAM item": ("gpcm", headed("M,xsi.item,AXsi_.Cat#,B.Cat#.Dim1", C, A * B, SUMS, A_ * K), {}),
    "ltm tpm": ("3pl", headed("Gussng,Dffclt,Dscrmn", C, B, A), {}),
    "ltm intercepts": ("2pl", headed("(Intercept),z1", -A * B, A), {}),
    "ltm grm": ("grm", headed("Extrmt#,Dscrmn", STEPS, A), {}),
    "ltm gpcm": ("gpcm", headed("Catgr.#,Dscrmn", STEPS, A), {}),
    "location and offsets": ("pcm", headed("location,b#", B, TAU), {}),
    "location beside steps": ("pcm", headed("Item Location,Step #", B, STEPS), {}),
    "location and tau": ("pcm", headed("delta,tau_#", B, TAU), {}),
    "location and d": ("gpcm", headed("a,b,d#", A, B, -TAU), GPCM),
    "d from the lowest category": ("gpcm", headed("a,b,d0,d#", A, B, 0, -TAU), GPCM),
    "a row for each step": (
        "gpcm",
        step_rows(item=np.array(NAMES)[:, None], step=K, a=A_, b=STEPS).reset_index(drop=True),
        GPCM,
    ),
    "scale and model codes": (
        "3pl",
        headed("model,aparam,bparam,cparam,scale", "L3", A / 1.7, B, C, 1.7),
        {},
    ),
    "D and a named model": ("grm", headed("Model,a,b#,D", "Graded", A, STEPS, 1), {}),
    "intercept called c": ("3pl", headed("a,c,b,g", A, -A * B, B, C), ONE),
    "intercepts beside steps": ("grm", headed("model,a,c#,b#", "GRM", A, -A_ * STEPS, STEPS), ONE),
    "standard errors": ("2pl", headed("Slope,SlopeSE,Threshold,threshold_se", A, C, B, C), ONE),
}
REFUSED = {
    "location that is neither": (headed("location,b#", B + 1, STEPS), {}, "'location'"),
    "tau without a location": (headed("a,b#,tau#", A, STEPS, TAU), ONE, "'tau1'"),
    "offsets of either model": (headed("a,b,d#", A, B, -TAU), ONE, "'d1'.*gpcm or grm"),
    "offsets of the other sign": (headed("a,b,d#", A, B, TAU), GPCM, "'d1'.*backward"),
    "nominal scores": (headed("a1,ak#,d0,d#", A, K + TAU, 0, -SUMS), {}, "'ak1'.*nominal"),
    "nominal slopes": (headed("a#,c#", TAU, STEPS), {}, "'a2'.*nominal"),
    "TAM nominal": (headed("AXsi_.Cat#,B.Cat#.Dim1", SUMS, K + TAU), {}, "nominal"),
    "TAM dimensions": (headed("AXsi_.Cat1,B.Cat1.Dim1,B.Cat1.Dim2", B, A, C), {}, "Dim2"),
    "TAM xsi with slopes": (headed("xsi,a", A * B, A), ONE, "'xsi'.*`item`"),
    "TAM step parameters": (pd.DataFrame({"xsi": [*B, 1]}, [*NAMES, "Cat1"]), {}, "`item`"),
    "Thurstonian thresholds": (headed("b,Cat#", B, STEPS), {}, "'Cat1'"),
    "mirt grsm": (headed("a1,b#,c", 1, -SHARED, -B), {}, "'c' is not 0"),
    "graded steps as gpcm": (headed("a1,d#", A, -A_ * STEPS), {"model": "gpcm"}, "graded"),
    "ltm grm intercepts": (headed("beta.#,beta", A_ * STEPS, A), {}, "'beta'"),
    "two guessing columns": (headed("a,b,c,g", A, B, C, C / 2), ONE, "'c', 'g'"),
    "two difficulties": (headed("b,location", B, B + 1), {}, "'b' and 'location'"),
    "a blank slope": (MIRT.assign(a1=[np.nan, *A[1:]]), {}, "blank for 'q1'"),
    "a blank step": (TRUTH["pcm"].assign(b1=[np.nan, *B[1:]]), {}, "'b1' is blank.*'q1'"),
    "mirt ideal points": (in_rows(MIRT).assign(**{"class": "ideal"}), {}, "class 'ideal'"),
    "mirt ideal points by coef": (IDEAL, {}, "ideal point.*`g` of 0"),
    "mirt ideal points in one row": (in_one_row(IDEAL), {}, "ideal point"),
    "one ideal point item": (pd.concat([IDEAL[:1], MIRT[1:]]), {}, "'q1' look like.*ideal"),
    "mirt CLL list": (headed("b,means,F1", B, 0, 1), {}, CLL),
    "one CLL item": (pd.concat([table(b=B)[:1], MIRT[1:]]), {}, f"'q1'.*{CLL}"),
    "mirt CLL in one row": (in_one_row(MIRT).assign(b=0.3), {}, "'b'.*special mirt item"),
    "a first CLL item in one column": (
        pd.concat([pd.DataFrame({"par": {"b": 0.3}}), in_one_row(MIRT).T]),
        {},
        "'b'.*special mirt item",
    ),
    "mirt 5PL": (MIRT.assign(logS=C), {}, "'logS'"),
    "mirt 5PL list": (MIRT.assign(S=C).add_prefix("items.").assign(means=0, F1=1), {}, "items.S"),
    "mirt 5PL in one column": (in_one_row(MIRT.assign(logS=C)).T, {}, "'q1.logS'.*special"),
    "mirt ggum": (headed("a1,b1,t1", A, B, C), {}, "'t1'"),
    "TAM xsi of a 2PL": (headed("xsi,se.xsi", A * B, 0.21), {"model": "2pl"}, "`xsi`.*slopes"),
    "TAM item_irt of ratings": (
        headed("item,alpha,beta,tau.Cat#", NAMES, A, B, TAU),
        ONE,
        "nominal",
    ),
    "TAM item_irt of a 3PL": (ITEM_IRT, {**ONE, "model": "3pl"}, "`item_irt`.*guessing"),
    "ltm rasch intercepts": (headed("beta.i,beta", -B, 1.3), {}, "'beta.i'.*IRT.param"),
    "slipping": (headed("a,b,slip", A, B, C), ONE, "'slip'"),
    "an upper asymptote": (headed("a1,d,logit(g),logit(u)", A, B, -999, 2), {}, "`u`"),
    "an unknown model": (headed("model,a,b", "N2", A, B), ONE, "'model' has 'N2'"),
    "a reporting scale": (table(b=50 + 10 * B), {}, "`scaling`"),
}


def responses_to(truth):
    model = "pcm" if truth == "rsm" else truth
    return pf.simulate(150, TRUTH[truth], model=model, scaling=1, seed=1)


@pytest.fixture(scope="module")
def data():
    return {truth: responses_to(truth) for truth in TRUTH}


def same(result, twin):
    columns = ["theta", "lz_star", "p_value"]
    assert_allclose(result.persons[columns], twin.persons[columns], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("case", READ)
@pytest.mark.parametrize("form", ["frame", "csv"])
def test_a_notation_gives_the_true_curves(data, tmp_path, case, form):
    truth, given, options = READ[case]
    if form == "csv":
        given.to_csv(tmp_path / "items.csv", sep=";")
        given = tmp_path / "items.csv"
    result = pf.analyze(data[truth].responses, items=given, **options, **QUICK)
    assert result.model == data[truth].bank.model_name
    assert_allclose(result.items[TRUTH[truth].columns], TRUTH[truth], atol=1e-9)
    assert "not used" not in result.summary()


@pytest.mark.parametrize("case", REFUSED)
def test_a_column_that_would_change_the_curves_is_never_ignored(data, case):
    given, options, message = REFUSED[case]
    with pytest.raises(pf.PersonFitError, match=message) as error:
        pf.analyze(data["pcm"].responses, items=given, **options, **QUICK)
    assert "`missing" not in str(error.value)


def test_a_partial_table_is_doubted_as_anchors_too(data):
    result = pf.analyze(data["2pl"].responses, anchors=ITEM_IRT[:8], scaling=1, **QUICK)
    assert "TAM's table `item_irt`" in result.summary()


def test_a_table_that_hides_slopes_stops_where_the_responses_show_them():
    truth = TRUTH["2pl"].assign(a=np.resize([0.5, 1.8], 12))
    responses, xsi = pf.simulate(600, truth, scaling=1, seed=1).responses, headed("xsi", B)
    with pytest.raises(pf.PersonFitError, match="leaves out any slopes"):
        pf.analyze(responses, items=xsi, **QUICK)


def test_items_with_different_numbers_of_steps():
    short = np.arange(12) < 4
    tau = np.where(short[:, None], np.nan, TAU)
    items = pf.simulate(5, headed("alpha,beta,tau.Cat#", A, B, tau)).items
    assert list(items["model"]) == ["2pl"] * 4 + ["gpcm"] * 8
    assert_allclose(items["b"][:4], B[:4])
    assert_allclose(items[["b1", "b2", "b3"]][4:], STEPS[4:])


def test_mirts_group_is_the_population(data):
    given = headed("items.a1,items.d,means,F1", 1, -B, 0.3, 2.25)
    items = pf.analyze(data["rasch"].responses, items=given, **QUICK).items
    assert_allclose(items[["latent_mean", "latent_sd"]].iloc[0], [0.3, 1.5])


def test_a_bank_may_hold_further_items(data):
    responses, bank = data["2pl"].responses[NAMES[2:]], TRUTH["2pl"].assign(scaling=1)
    bank.loc["q1", "a"] = np.nan
    result = pf.analyze(responses, items=bank[::-1], **QUICK)
    same(result, pf.analyze(responses, items=bank[2:], **QUICK))
    assert "no responses: 'q2', 'q1'" in result.summary()
    with pytest.raises(pf.PersonFitError, match="Only in the responses: 'q12'"):
        pf.analyze(responses, items=bank[:-1], **QUICK)
    with pytest.raises(pf.PersonFitError, match="no names to match"):
        pf.analyze(responses.to_numpy(), items=pf.simulate(5, 20).items, **QUICK)


@pytest.mark.parametrize(("ours", "theirs"), [("Item #", "Item.#"), ("#-a", "X#.a")])
def test_names_that_r_has_changed(data, ours, theirs):
    twin = data["rasch"]
    ours, theirs = ([form.replace("#", str(n)) for n in range(12)] for form in (ours, theirs))
    result = pf.analyze(
        twin.responses.set_axis(ours, axis=1), items=table(b=B).set_axis(theirs)[::-1], **QUICK
    )
    same(result, pf.analyze(twin.responses, items=table(b=B), **QUICK))
    assert "matched loosely" in result.summary()


def test_rows_that_were_sorted_are_not_matched_by_position(data):
    responses, bank = data["rasch"].responses.to_numpy(), table(b=B).reset_index(drop=True)
    shuffled = bank.assign(pos=np.arange(136, 148)).sort_values("b").reset_index(drop=True)
    for given in (shuffled, table(b=B).sort_index()):
        with pytest.raises(pf.PersonFitError, match="out of order"):
            pf.analyze(responses, items=given, **QUICK)
    placed = pf.analyze(responses, items=shuffled.rename(columns={"pos": "position"}), **QUICK)
    assert_allclose(placed.items["b"], B)


def test_a_hard_bank_keeps_the_standard_prior_in_a_small_batch(data):
    result = pf.analyze(data["2pl"].responses[:5], items=table(a=A, b=B + 2.5), scaling=1, **QUICK)
    assert list(result.items[["latent_mean", "latent_sd"]].iloc[0]) == [0, 1]
    assert "the prior is a guess" in result.summary()


@pytest.mark.parametrize("persons", [25, 60, 500])
def test_a_table_that_lacks_the_guessing_stops_the_run(persons):
    exam = pf.simulate(persons, 30, model="3pl", seed=0)
    with pytest.raises(pf.PersonFitError, match="no lower asymptote"):
        pf.analyze(exam.responses, items=exam.items[["a", "b"]], scaling=1, **QUICK)


@pytest.mark.parametrize("generator", ["cheating", "random", "lucky_guessing"])
def test_a_room_with_many_aberrant_persons_does_not(generator):
    for seed in range(3):
        room = pf.simulate(25, 30, model="2pl", generators=generator, share=0.3, seed=seed)
        assert pf.analyze(room.responses, items=room.items, **QUICK).n_tested > 20


def test_the_curves_of_another_model_stop_the_run():
    """Each step is taken in turn, as in mirt's sequential model, whose table looks graded."""
    rng = np.random.default_rng(0)
    passed = logit(rng.random((600, 12, 3))) < A_ * (rng.normal(size=(600, 1, 1)) - STEPS)
    responses = pd.DataFrame(passed.cumprod(axis=2).sum(axis=2), columns=NAMES)
    with pytest.raises(pf.PersonFitError, match="do not fit"):
        pf.analyze(responses, items=headed("a1,d#", A, -A_ * STEPS), **QUICK)


def test_names_that_could_mean_two_items_are_refused(data):
    responses = data["rasch"].responses.rename(columns={"q1": "x 1", "q2": "x-1"})
    with pytest.raises(pf.PersonFitError, match="Only in the responses"):
        pf.analyze(responses, items=table(b=B).rename({"q1": "x.1", "q2": "x_1"}), **QUICK)


def item_file(unit=1, centre=0):
    """As Winsteps lays it out, with the third item deleted."""
    right = 1000 / (1 + np.exp(B))
    measures = (centre + unit * B.round(2)).round(2)
    se = (unit * 1.15 / np.sqrt(right * (1 - right / 1000))).round(2)
    headers = "ENTRY,MEASURE,STATUS,COUNT,SCORE,MODLSE,IN.MSQ,IN.ZSTD,DISCRM,LOWER,G,M,R,NAME"
    status = np.where(np.arange(12) == 2, -3, 1)
    values = np.arange(1, 13), measures, status, 1000.0, right.round(), se, 1.01, 0.2, A.round(2)
    return headed(headers, *values, 0.05, 1, "R", ".", NAMES)


@pytest.mark.parametrize("name", ["f.txt", "f.out", "f.csv", "f.tsv", "f.xlsx"])
@pytest.mark.parametrize("header", [True, False])
def test_a_winsteps_item_file(data, tmp_path, name, header):
    path, responses, frame = tmp_path / name, data["rasch"].responses, item_file()[::-1]
    if name == "f.xlsx":
        frame.to_excel(path, index=False, header=header)
    elif name in ("f.csv", "f.tsv"):
        style = {"sep": "\t", "decimal": ","} if name == "f.tsv" else {"quoting": 2}
        frame.to_csv(path, index=False, header=header, **style)
    else:
        lines = [" ".join(map(str, row)) for row in frame.to_numpy()]
        lines = [(";" if " -3 " in line else " ") + line for line in lines]
        path.write_text("\n".join(["; ITEM", ";" + " ".join(frame)] * header + lines))
    if name == "f.xlsx" and not header:
        with pytest.raises(pf.PersonFitError, match="header row"):
            pf.analyze(responses, items=path, **QUICK)
        return
    result = pf.analyze(responses, items=path, **QUICK)
    assert result.model == "rasch"
    assert_allclose(result.items["b"], np.where(np.arange(12) == 2, np.nan, B.round(2)))
    assert "not used" not in result.summary()


@pytest.mark.parametrize(("unit", "centre"), [(10, 50), (100, 500), (2, 0), (0.59, 0)])
def test_rescaled_measures_never_flag_an_honest_candidate(data, unit, centre):
    responses = data["rasch"].responses
    with pytest.raises(pf.PersonFitError, match=r"`scaling`.*USCALE"):
        pf.analyze(responses[:1], items=item_file(unit, centre), **QUICK)
    ours = pf.analyze(responses, items=item_file(unit, centre), scaling=1 / unit, **QUICK)
    logits = pf.analyze(responses, items=item_file(), **QUICK)
    assert_allclose(ours.persons["theta"], centre + unit * logits.persons["theta"], atol=unit / 50)
    options = {"ability": "wle", **QUICK}
    ours = pf.analyze(responses[:20], items=item_file(unit, centre), scaling=1 / unit, **options)
    logits = pf.analyze(responses[:20], items=item_file(), **options)
    assert_allclose(ours.persons["lz_star"], logits.persons["lz_star"], atol=0.03)


def test_an_item_file_of_ratings_needs_their_thresholds(data):
    ratings = item_file().assign(SCORE=np.linspace(800, 2400, 12), STATUS=1, MEASURE=B)
    with pytest.raises(pf.PersonFitError, match="tau1"):
        pf.analyze(data["pcm"].responses, items=ratings, **QUICK)
    result = pf.analyze(data["pcm"].responses, items=ratings.join(headed("tau#", TAU)), **QUICK)
    assert_allclose(result.items[["b1", "b2", "b3"]], STEPS)


@pytest.mark.parametrize("group", ["0\t0.2\t1.44", "1\t3\t6.0\t0.2\t1.44\t0.2\t0.5\t0.3"])
def test_a_flexmirt_group(data, tmp_path, group):
    rows = [f"1\t{n}\t1\t1\t2\t2\t{-a * b}\t{a}" for n, a, b in zip(NAMES, A, B, strict=True)]
    (tmp_path / "x-prm.txt").write_text("\n".join([*rows, f"0\tGroup1\t1\t1\t{group}"]))
    responses = data["2pl"].responses
    same(
        pf.analyze(responses, items=tmp_path / "x-prm.txt", **QUICK),
        pf.analyze(responses, items=TRUTH["2pl"], scaling=1, population=(0.2, 1.2), **QUICK),
    )


@pytest.mark.parametrize(
    "headers",
    [",F1,SE_F1", "Candidate,EAP,SD.EAP", "row,pid,theta,error,WLE.rel", "ENTRY,MEASURE,ST,NAME"],
)
def test_a_table_of_abilities(data, tmp_path, headers):
    exam = data["rasch"]
    theta, ids = exam.persons["theta"], [f"P{n}" for n in range(150)]
    values = dict.fromkeys(["F1", "EAP", "theta", "MEASURE"], theta.to_numpy())
    values |= dict.fromkeys(["", "Candidate", "pid", "NAME"], ids)
    frame = pd.DataFrame({name: values.get(name, range(1, 151)) for name in headers.split(",")})
    frame[::-1].to_csv(tmp_path / "theta.csv", index=False)
    result = pf.analyze(
        exam.responses.set_axis(ids), items=exam.items, ability=tmp_path / "theta.csv", **QUICK
    )
    assert_allclose(result.persons["theta"], theta)


def test_abilities_in_numbered_rows_or_in_two_columns(data, tmp_path):
    exam, path = data["rasch"], tmp_path / "theta.csv"
    responses = exam.responses.rename(lambda number: f"P{number}")
    frame = exam.persons["theta"].to_frame("F1").rename_axis("")
    frame.assign(SE_F1=0.4).to_csv(path)
    result = pf.analyze(responses, items=exam.items, ability=path, **QUICK)
    assert_allclose(result.persons["theta"], frame["F1"])
    frame.rename(float)[::-1].to_csv(path)
    result = pf.analyze(exam.responses, items=exam.items, ability=path, **QUICK)
    assert_allclose(result.persons["theta"], frame["F1"])
    frame.assign(F2=0.4).to_csv(path)
    with pytest.raises(pf.PersonFitError, match="which of 'F1', 'F2'"):
        pf.analyze(responses, items=exam.items, ability=path, **QUICK)


def test_the_shared_cases(shared):
    folder = shared / "cases" / "files"
    stated = {"location-d-steps": ONE, "alpha-beta": ONE, "scale-column": {"scaling": 1.7}}
    tables = [*folder.glob("*.items.csv"), *folder.glob("*.theta.csv")]
    assert len(tables) >= 10
    for path in tables:
        case, kind, _ = path.name.split(".")
        responses, key = folder / f"{case}.clean.csv", "items" if kind == "items" else "ability"
        twin = pf.analyze(responses, **{key: path.with_suffix(".clean.csv")}, **QUICK)
        options = {key: path, **stated.get(case, {}), **QUICK}
        try:
            result = pf.analyze(responses, **options)
        except pf.PersonFitError as error:
            assert case == "location-d-steps", error
            assert "'d1', 'd2'" in str(error) and "gpcm or grm. Say which with `model`" in str(
                error
            )
            result = pf.analyze(responses, **options, model="gpcm")
        columns = ["theta", "lz_star"]
        assert_allclose(result.persons[columns], twin.persons[columns], atol=1e-3, err_msg=case)
        assert result.persons["flag"].equals(twin.persons["flag"])


def test_a_real_flexmirt_histogram(shared):
    path = shared / "formats" / "flexmirt-histogram-prm.txt"
    result = pf.analyze(pf.simulate(2000, path, seed=1).responses, items=path, **QUICK)
    assert_allclose(result.items[["latent_mean", "latent_sd"]].iloc[0], [0, 1])
    assert result.n_flagged < 0.06 * result.n_tested

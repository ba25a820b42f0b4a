import numpy as np
import pytest

import personfit as pf


def aberrant(generator, **options):
    return pf.simulate(4000, 17, difficulties="even", generators=generator, share=1, **options)


@pytest.mark.parametrize(
    ("generator", "abilities", "items", "chance"),
    [
        ("cheating", (-2, -0.5), "b >= 1.5", 1),
        ("creative", (0.5, 2), "b <= -1.5", 0),
        ("lucky_guessing", (-2, -0.5), "b >= 0.5", 0.25),
        ("careless", (0.5, 2), "b <= -0.5", 0.5),
        ("random", (-5, 5), "b == b", 0.25),
    ],
)
def test_the_five_generators_change_their_items_and_no_others(generator, abilities, items, chance):
    data = aberrant(generator)
    theta = data.persons["theta"].to_numpy()
    model = (1 / (1 + np.exp(data.items["b"].to_numpy() - theta[:, None]))).mean(axis=0)
    assert data.persons["theta"].between(*abilities).all()
    assert data.responses.mean().to_numpy() == pytest.approx(
        np.where(data.items.eval(items), chance, model), abs=0.03
    )


def test_generators_for_ratings_and_item_order():
    assert aberrant("random", model="grm").responses.stack().value_counts(
        normalize=True
    ).to_numpy() == pytest.approx(0.2, abs=0.01)
    assert aberrant("extreme_responding", model="grm").responses.isin([0, 4]).mean(axis=None) > 0.8
    assert aberrant("speeded").responses.iloc[:, 12:].mean().to_numpy() == pytest.approx(
        0.25, abs=0.03
    )
    assert aberrant("preknowledge").responses.iloc[:, 3::4].mean().min() > 0.9
    runs = aberrant("straightlining", model="grm").responses.T.rolling(8).std().min()
    assert (runs < 1e-6).all()

from collections import Counter

import numpy as np
import pytest

from villus.core.settings import TrainingSettings
from villus_training.augment import View, epoch_views, render


def test_an_epoch_is_ten_crops_a_tile_each_reflected_both_ways():
    views = list(epoch_views(range(50), TrainingSettings(), np.random.default_rng(0)))
    assert Counter((view.place, view.flip) for view in views) == {
        (place, flip): 10 for place in range(50) for flip in (None, 0, 1)
    }
    assert {count % 3 for count in Counter(view[:3] for view in views).values()} == {0}
    _, xs, ys, _, gammas = zip(*views, strict=True)
    assert (min(xs), max(xs), min(ys), max(ys)) == pytest.approx((0, 360, 0, 24), abs=4)
    assert np.percentile(gammas, [0, 50, 100]) == pytest.approx([0.5, 1, 2], abs=0.05)


@pytest.mark.parametrize(("flip", "axes"), [(None, ()), (1, (1,)), (0, (0,))])
def test_a_view_is_its_crop_reflected_under_its_gamma(flip, axes, mucosa):
    expected = 255 * (np.flip(mucosa[20:220, 300:500], axes) / 255) ** 2
    assert np.array_equal(render(mucosa, View(0, 300, 20, flip, 2.0), 200), expected.round())

from collections import Counter

import numpy as np
import pytest

from villus.core.settings import TrainingSettings
from villus_training.augment import Colouring, View, draw_colouring, epoch_views, recolour, render


def test_an_epoch_is_ten_crops_a_tile_each_reflected_both_ways():
    views = list(epoch_views(range(50), TrainingSettings(), np.random.default_rng(0)))
    assert Counter((view.place, view.flip) for view in views) == {
        (place, flip): 10 for place in range(50) for flip in (None, 0, 1)
    }
    assert {count % 3 for count in Counter(view[:3] for view in views).values()} == {0}
    _, xs, ys, _, colourings = zip(*views, strict=True)
    gammas = [colouring.gamma for colouring in colourings]
    assert (min(xs), max(xs), min(ys), max(ys)) == pytest.approx((0, 360, 0, 24), abs=4)
    assert np.percentile(gammas, [0, 50, 100]) == pytest.approx([0.5, 1, 2], abs=0.05)


@pytest.mark.parametrize(("flip", "axes"), [(None, ()), (1, (1,)), (0, (0,))])
def test_a_view_is_its_crop_reflected_under_its_gamma(flip, axes, mucosa):
    expected = 255 * (np.flip(mucosa[20:220, 300:500], axes) / 255) ** 2
    assert np.array_equal(
        render(mucosa, View(0, 300, 20, flip, Colouring(2.0)), 200), expected.round()
    )


def recoloured(pixels, *augmentations):
    rng = np.random.default_rng(0)
    return np.array([recolour(pixels, draw_colouring(augmentations, rng)) for _ in range(20)])


def test_without_augmentation_nothing_changes(mucosa):
    assert (recoloured(mucosa[300:400, 400:500]) == mucosa[300:400, 400:500]).all()


def test_clahe_raises_the_contrast_of_about_half_the_views(mucosa):
    faint = mucosa[300:500, 400:600] // 3 + 160
    gains = recoloured(faint, "clahe")[..., 1].std(axis=(1, 2)) / faint[..., 1].std()
    assert 5 <= (gains == 1).sum() <= 15
    assert gains[gains != 1].min() > 1.1


def test_a_random_stain_changes_the_hue_and_keeps_the_structure(mucosa):
    tile = mucosa[300:500, 400:600]
    views = recoloured(tile, "stain").astype(float)
    assert np.ptp((views[..., 0] - views[..., 2]).mean(axis=(1, 2))) > 20
    assert min(np.corrcoef(view[..., 1].flat, tile[..., 1].flat)[0, 1] for view in views) > 0.95

import pytest

from villus.inference.pooling import pooled_probabilities
from villus.inference.verdict import judge_case
from villus.v1 import result_pb2 as pb
from villus.v1.model_pb2 import ModelCard
from villus.v1.tiling_pb2 import Tiling


def validation(p_value=0.01, celiac=0.9):
    return {"p_value": p_value, "sensitivities": {"celiac": celiac, "normal": 1.0}}


def card(**changes):
    trusted = {"validation": validation(), "scope": {"min_tissue_mm2": 1, "max_novelty": 2}}
    return ModelCard(classes=["celiac", "normal"], **(trusted | changes))


def slide(*celiac, novelty=1.0, mm2=5.0, synthetic=False, **quality):
    tiles = [pb.TileResult(probabilities={"celiac": p, "normal": 1 - p}) for p in celiac]
    tiling = Tiling(tissue_mm2=mm2, synthetic=synthetic, quality={"analysed_mm2": mm2, **quality})
    probabilities = pooled_probabilities(tiles, card())
    return pb.SlideResult(tiling=tiling, tiles=tiles, novelty=novelty, probabilities=probabilities)


def test_a_case_is_the_mean_of_all_its_tiles_not_of_its_slides():
    result = judge_case([slide(0.9, 0.9, 0.9), slide(0.5)], card())
    assert dict(result.probabilities) == pytest.approx({"celiac": 0.8, "normal": 0.2})
    assert (result.status, result.label, list(result.reasons)) == (
        pb.STATUS_CLASSIFIED,
        "celiac",
        [],
    )


@pytest.mark.parametrize(
    ("slides", "model", "reason"),
    [
        ([slide(0.99)], card(validation=None), "MODEL_UNVALIDATED"),
        ([slide(0.99)], card(validation=validation(p_value=0.2)), "MODEL_UNVALIDATED"),
        ([slide(0.99)], card(validation=validation(celiac=0.5)), "MODEL_UNVALIDATED"),
        ([slide(0.99)], card(audit={"findings": ["Site tells."]}), "MODEL_CONFOUNDED"),
        ([slide(0.99)], card(training={"synthetic": True}), "MODEL_SYNTHETIC"),
        (
            [slide(0.99, synthetic=True), slide(0.99)],
            card(training={"synthetic": True}),
            "MODEL_SYNTHETIC",
        ),
        ([slide(0.99), pb.SlideResult(failure="empty")], card(), "SLIDE_FAILED"),
        ([slide(*[0.99] * 20), slide(0.1)], card(), "SLIDES_DISAGREE"),
        ([slide(0.99, mm2=0.5)], card(), "TOO_LITTLE_TISSUE"),
        ([slide(0.99, lost_mm2=6)], card(), "POOR_QUALITY"),
        ([slide(0.99), slide(mm2=0, lost_mm2=3)], card(), "POOR_QUALITY"),
        ([slide(0.99), slide(0.99, novelty=2.5)], card(), "UNFAMILIAR"),
        ([slide(0.6)], card(), "TOO_CLOSE"),
    ],
)
def test_each_doubt_withholds_the_label_but_not_the_probabilities(slides, model, reason):
    result = judge_case(slides, model)
    assert (result.status, result.label) == (pb.STATUS_INDETERMINATE, "")
    assert [pb.ReasonCode.Name(found.code) for found in result.reasons] == [f"REASON_CODE_{reason}"]
    assert result.probabilities["celiac"] > 0.5


def test_one_slide_of_disease_outweighs_health_more_readily_than_the_reverse():
    model = card(healthy_class="normal")
    assert judge_case([slide(*[0.01] * 20), slide(0.7)], model).label == ""
    assert judge_case([slide(*[0.99] * 20), slide(0.3)], model).label == "celiac"
    assert judge_case([slide(*[0.99] * 20), slide(0.05)], model).label == ""


def test_blank_glass_has_no_class_even_with_pen_on_it():
    result = judge_case([slide(mm2=0), slide(mm2=0, pen_share=1.0)], card())
    assert (result.status, result.label, dict(result.probabilities)) == (
        pb.STATUS_NO_TISSUE,
        "",
        {},
    )


def test_a_wholly_blurred_slide_is_not_called_blank():
    assert judge_case([slide(mm2=0, lost_mm2=3)], card()).status == pb.STATUS_INDETERMINATE


def test_a_pen_circle_around_the_tissue_does_not_count_against_it():
    assert judge_case([slide(0.99, pen_share=0.9)], card()).label == "celiac"

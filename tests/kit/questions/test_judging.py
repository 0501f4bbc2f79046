"""Follow-through, on questions that are small enough to work by hand."""

import pytest

from course_kit.questions import Question, families, family, judge, select
from course_lib.errors import CourseError
from tests.kit.questions.students import answers_of


@family("A layer")
def layer(rng):
    question = Question("A layer maps 10 channels to 20. A model has 3 of them, and 30 more.")
    part = question.ask("one", "One layer?", 220, points=2)
    part.mistake("no_bias", "The bias is missing.", 200)
    part.mistake("empty", "A layer has parameters.", 0)
    part = question.ask("total", "The model?", lambda one: 3 * one + 30)
    part.mistake("no_rest", "The rest is missing.", lambda one: 3 * one)
    part = question.ask("share", "One's share?", lambda one, total: one / total, decimals=3)
    part.mistake("of_rest", "You divided by the rest.", lambda one: one / 30)
    return question


def marked(*answers):
    result = judge(layer.draw(0), dict(zip(("one", "total", "share"), answers, strict=False)))
    return result.score, result.mistakes


@pytest.mark.parametrize(
    ("answers", "score", "mistakes"),
    [
        ((220, 690, 0.319), 4, ()),
        ((220, 690, 0.318), 4, ()),  # cut off, and not rounded
        ((220, 690, 0.317), 3, ()),
        ((200, 630, 0.317), 2, ("no_bias",)),
        ((221, 693, 0.319), 2, ()),  # a slip that has no name follows through too
        ((200, 690, 0.319), 2, ("no_bias",)),  # right later parts count, whatever came before
        ((200, 600, 0.333), 1, ("no_bias", "no_rest")),
        ((200, 630, 6.667), 1, ("no_bias", "of_rest")),
        ((200, 631, 0.5), 0, ("no_bias",)),
        ((0, 30, 0), 2, ("empty",)),  # a named mistake may lead to 0
        ((None, 690, "22/69"), 2, ()),
        (("many", 690, 0.319), 2, ("wrong_form",)),
        ((220, 0, 0), 2, ()),  # the rule cannot divide by this total
    ],
)
def test_a_slip_is_charged_once(answers, score, mistakes):
    assert marked(*answers) == (score, mistakes)


def test_a_part_that_only_follows_is_not_called_right():
    message = judge(layer.draw(0), {"one": 200, "total": 630, "share": 0.317}).message
    assert message.startswith('Your "one": The bias is missing. You keep the points for "total"')


def test_the_warning_about_powers_is_only_for_code():
    assert "`**`" in judge(layer.draw(0), {"one": 220, "total": 3}).message
    assert "`**`" not in judge(layer.draw(0), {"one": "220", "total": "3"}).message


def test_a_guess_of_2_is_not_taken_for_an_exclusive_or():
    for seed in range(20):
        variant = families()["nanochat_depth"].draw(seed)
        assert "caret_for_power" not in judge(variant, {"block": 2, "total": 2}).mistakes


def test_nothing_written_is_not_attempted():
    for blank in (None, {}, {"one": ..., "total": " "}):
        assert judge(layer.draw(0), blank).status == "not_attempted"


@pytest.mark.parametrize("name", families())
def test_zeros_throughout_earn_nothing(name):
    for variant in map(families()[name].draw, range(5)):
        assert judge(variant, {part.name: part.value * 0 for part in variant.parts}).score == 0


def test_tiny_numbers_that_follow_from_each_other_earn_nothing():
    variant = families()["training_time"].draw(0)
    assert judge(variant, {"forward": 1, "training": 3, "hours": 0}).score == 0


@pytest.mark.parametrize(
    ("name", "slips"),
    [
        (
            "cache_mask",
            {"shape": "new_keys_only", "visible": "top_left_corner", "allowed": "top_left_corner"},
        ),
        ("cache_mask", {"visible": "no_mask", "allowed": "no_mask"}),
        ("cache_mask", {"visible": "diagonal_hidden", "allowed": "diagonal_hidden"}),
        ("top_p", {"kept": "not_sorted", "probs": "not_sorted"}),
        ("training_memory", {"weights": "decimal_units", "state": "decimal_units"}),
        ("masked_mean", {"counted": "mask_unused", "loss": "mask_unused"}),
        ("masked_mean", {"counted": "padding_id_masked", "loss": "padding_id_masked"}),
        ("advantages", {"baseline": "across_prompts", "advantages": "batch_deviation"}),
        ("online_softmax", {"total": "old_maximum", "weighted": "old_maximum"}),
        ("online_softmax", {"total": "not_rescaled", "weighted": "not_rescaled"}),
        ("active_parameters", {"total": "no_routers", "active": "no_routers"}),
    ],
)
def test_a_belief_that_is_carried_on_is_charged_once(name, slips):
    for variant in map(families()[name].draw, range(20)):
        result = judge(variant, answers_of(variant, slips))
        assert (result.score, result.mistakes) == (variant.points - 1, (*slips.values(),)[:1])


def test_one_mistake_in_two_unrelated_parts_costs_both():
    variant = families()["encoder_layer"].draw(0)
    result = judge(variant, answers_of(variant, {"attention": "no_biases", "ffn": "no_biases"}))
    assert (result.score, result.mistakes) == (2, ("no_biases",))


def test_a_draw_whose_mistakes_could_be_confused_is_rejected():
    @family("Square it")
    def square(rng):
        n = rng.decimal(1.8, 2.2)
        question = Question(str(n))
        part = question.ask("square", "Its square?", n * n, decimals=1)
        part.mistake("doubled", "You doubled it.", 2 * n)
        return question

    # 1.9 gives 3.61 and 3.8, and 3.7 is within 0.1 of both.
    assert {square.draw(seed).statement[:3] for seed in range(50)} == {"1.8", "2.1", "2.2"}


def test_questions_are_chosen_by_topic_name_or_lesson():
    def names(word):
        return [each.name for each in select(word)]

    assert names("Counting") == ["gpt2_count", "nanochat_depth", "shared_heads", "encoder_layer"]
    assert names(9) == names("09") == names("09_parameter_counting") == ["gpt2_count"]
    assert names(" KV-cache") == ["kv_cache"]
    assert names("all") == list(families())
    with pytest.raises(CourseError, match='Did you mean "optimisers"'):
        select("optimizers")
    with pytest.raises(CourseError, match="no questions on lesson 06"):
        select(6)

"""The KV cache and `generate`."""

import pytest
import torch
from torch.testing import assert_close

from course_lib.errors import CourseError
from course_lib.models import KVCache, explicit_attention, generate
from tests.lib.models.builders import both_decoders, small_gpt, some_tokens


@both_decoders
@pytest.mark.parametrize("explicit", [False, True])
def test_reading_in_pieces_gives_the_logits_of_reading_at_once(build, explicit):
    model, tokens, cache = build(), some_tokens(2, 13), KVCache()
    with explicit_attention(model, explicit):
        pieces = [model(piece, cache) for piece in tokens.split([4, 1, 5, 1, 2], dim=1)]
    assert_close(torch.cat(pieces, dim=1), model(tokens), atol=1e-4, rtol=0)
    assert cache.n_tokens == 13


@both_decoders
@pytest.mark.parametrize(
    "settings", [{"temperature": 0}, {}, {"temperature": 2.0, "top_k": 9, "top_p": 0.9}]
)
def test_the_cache_changes_no_token_even_past_the_context(build, settings):
    model = build()
    written = generate(model, [3, 1, 4], 25, seed=7, **settings)
    assert len(written) == 25
    assert written == generate(model, [3, 1, 4], 25, seed=7, use_cache=False, **settings)


@both_decoders
@pytest.mark.parametrize("n_prompt", [3, 20])
def test_greedy_follows_the_likeliest_token_of_the_last_window(build, n_prompt):
    model, prompt = build(), some_tokens(n_prompt)
    text = prompt.tolist()
    for _ in range(20):
        text.append(model(torch.tensor([text[-16:]]))[0, -1].argmax().item())
    assert generate(model, prompt, 20, temperature=0) == text[n_prompt:]
    assert generate(model, prompt, 20, top_k=1) == text[n_prompt:]
    assert generate(model, prompt, 20, top_p=1e-6) == text[n_prompt:]


def test_with_a_cache_each_token_is_read_once():
    model, lengths = small_gpt(), []
    model.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    generate(model, [1, 2, 3], 3)
    generate(model, [1, 2, 3], 3, use_cache=False)
    assert lengths == [3, 1, 1, 3, 4, 5]


def test_the_seed_alone_decides_and_nothing_is_disturbed():
    model, prompt = small_gpt(dropout=0.5).train(), [1, 2]
    state = torch.get_rng_state()
    first, again, other = (generate(model, prompt, 12, seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert model.training and prompt == [1, 2]
    assert torch.equal(state, torch.get_rng_state())
    assert generate(model, prompt, 0) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompt": []}, "prompt is empty"),
        ({"prompt": [41]}, "no token 41"),
        ({"prompt": "hello"}, "whole numbers"),
        ({"prompt": some_tokens(2, 3)}, "flat sequence"),
        ({"n_tokens": -1}, "negative"),
        ({"seed": -1}, "seed"),
        ({"top_p": 0}, "top-p"),
    ],
)
def test_bad_requests_are_named(changes, message):
    with pytest.raises(CourseError, match=message):
        generate(small_gpt(), **{"prompt": [1], "n_tokens": 2} | changes)

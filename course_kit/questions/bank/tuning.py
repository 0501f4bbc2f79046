"""Chat tuning: which tokens are learnt, and their loss."""

import numpy as np

from course_kit.questions.latex import matrix, number
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family


@family(
    "Which tokens are learnt",
    topic="tuning",
    minutes=5,
    lesson="19_chat_tuning",
    section="The loss mask",
    hint="Lay one exchange out, token by token. Ask of each token who writes it during a chat: "
    "the program, the user or the model.",
)
def loss_mask(rng: Rng) -> Question:
    asked, replied = rng.sample(range(5, 40), 3), rng.sample(range(8, 60), 3)
    long, short = 9 + sum(asked[:2] + replied[:2]), 5 + asked[2] + replied[2]
    rng.require(long > short + 10)
    question = Question(
        "A chat template starts a conversation with `bos`. Each exchange then adds `user_start`, "
        "the question, `user_end`, `assistant_start`, the reply and `assistant_end`. Each of "
        "those five names is one token. The model learns exactly the tokens that it must write "
        "itself during a chat. A batch has two conversations:\n\n"
        f"- A has a question of ${asked[0]}$ tokens and a reply of ${replied[0]}$, and then a "
        f"question of ${asked[1]}$ and a reply of ${replied[1]}$.\n"
        f"- B has a question of ${asked[2]}$ tokens and a reply of ${replied[2]}$."
    )
    part = question.ask(
        "length",
        "How many tokens does conversation A have?",
        long,
        working=rf"${long - 9}$ tokens of text, $2 \times 4$ that mark the turns, and one `bos`.",
    )
    for name, message, change in (
        ("no_bos", "One special token is missing. How does a conversation start?", -1),
        ("bos_twice", "There is one token too many. `bos` appears only once.", 1),
        ("text_only", "The special tokens are missing.", -9),
        ("marked_once", "Every exchange has its own four special tokens.", -4),
    ):
        part.mistake(name, message, long + change, "The chat template")
    learnt = sum(replied) + 3
    part = question.ask(
        "learnt",
        "How many tokens of the whole batch are learnt?",
        learnt,
        working=rf"The three replies' ${sum(replied)}$ tokens, and the `assistant_end` of each.",
    )
    for name, message, value in (
        ("no_end_token", "You left out the end tokens, so the model would never stop.", learnt - 3),
        ("start_learnt", "The program writes `assistant_start`, so it is not learnt.", learnt + 3),
        ("last_reply_only", "Every reply is learnt, not only the last.", learnt - replied[0] - 1),
        ("first_row_only", "That is conversation A alone.", learnt - replied[2] - 1),
        ("prompt_learnt", "You counted the questions, which the user writes.", learnt + sum(asked)),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "ignored",
        "B is padded to the length of A. The rows are then made into inputs and next-token "
        "targets, and each target that is not learnt is set to $-1$. How many targets are $-1$?",
        lambda length, learnt: 2 * (length - 1) - learnt,
        working="Each of the two rows has one target fewer than (a). Take (b) from their sum.",
    )
    part.mistake(
        "not_shifted",
        "A row has fewer targets than tokens. Nothing predicts its first token.",
        lambda length, learnt: 2 * length - learnt,
    )
    part.mistake(
        "padding_left_out",
        "The padding has targets too, and they are not learnt.",
        lambda length, learnt: length + short - 2 - learnt,
        "Padding",
    )
    part.mistake(
        "padding_only",
        "That is the padding alone. Other targets are left out as well.",
        lambda length: length - short,
        "Padding",
    )
    return question


@family(
    "The masked loss of a batch",
    topic="tuning",
    minutes=5,
    lesson="19_chat_tuning",
    section="The masked loss",
    hint="Cross out the positions that the targets leave out. All the others go into one mean, "
    "whichever row they are in.",
)
def masked_mean(rng: Rng) -> Question:
    rows = []
    for n in rng.sample([rng.whole(1, 2), 4], 2):
        start = rng.whole(1, 6 - n)
        rows.append([-1] * start + rng.sample(range(1, 50), n) + [-1] * (6 - start - n))
    targets = np.array(rows)
    targets[rng.choice(map(tuple, np.argwhere(targets > 0)))] = 0
    losses = np.reshape([rng.decimal(0.2, 5) for _ in range(12)], (2, 6))
    kept = targets != -1
    total = losses[kept].sum()
    question = Question(
        "A batch for chat tuning has two rows, which were padded with token 0. $T$ holds its "
        "targets, already shifted, with $-1$ for a target that is not learnt. $L$ holds the "
        "cross-entropy that each position would have without a mask.\n\n"
        f"$$T = {matrix(targets)}$$\n\n$$L = {matrix(losses)}$$"
    )
    part = question.ask(
        "counted",
        "How many positions count towards the loss?",
        kept.sum(),
        working="Every target that is not $-1$ counts. The 0 among them is a real token.",
    )
    part.mistake(
        "padding_id_masked",
        "You left out a real target because it has the padding's id. Only the mask decides.",
        kept.sum() - 1,
        "Padding",
    )
    part.mistake("mask_unused", "That is every position.", 12)
    part = question.ask(
        "loss",
        "What is the loss of the batch, if every learnt token counts equally?",
        lambda counted: total / counted,
        decimals=3,
        working=f"Their entries of $L$ add up to ${number(total)}$. Divide that by (a).",
    )
    for name, message, value in (
        ("mask_unused", "That is the mean of every position, with no mask.", losses.mean()),
        ("padding_id_masked", "You left out the real target 0.", losses[targets > 0].mean()),
    ):
        part.mistake(name, message, value, after=name)
    for name, message, value in (
        (
            "mean_of_means",
            "You averaged each row first, so a short reply weighs as much as a long one.",
            ((losses * kept).sum(axis=1) / kept.sum(axis=1)).mean(),
        ),
        (
            "over_all_positions",
            "You divided by all the positions, the masked ones too.",
            total / 12,
        ),
        ("per_row", "You divided by the rows, and not by the learnt tokens.", total / 2),
        ("summed", "That is the sum, not the mean.", total),
    ):
        part.mistake(name, message, value)
    return question

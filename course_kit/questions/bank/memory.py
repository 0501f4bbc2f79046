"""What a model costs in memory and in arithmetic."""

import math

from course_kit.questions.latex import number
from course_kit.questions.question import Question
from course_kit.questions.rng import Rng
from course_kit.questions.variants import family

GIB = 2**30
DECIMAL = "You divided by a billion, which gives GB. A GiB is a power of two."


@family(
    "Memory for training",
    topic="memory",
    minutes=5,
    lesson="12_memory_and_compute",
    section="Training: four copies",
    hint="Count the numbers that are kept for each parameter, and the bytes in each number. The "
    "batch gets only the memory that is left after that.",
)
def training_memory(rng: Rng) -> Question:
    millions, gpu = rng.whole(300, 2000), rng.choice([24, 32, 40, 48, 80, 96])
    per_text, n = rng.decimal(0.6, 2.4, 0.05), millions * 10**6
    room = (gpu - 16 * n / GIB) / per_text
    rng.require(room > 4 and 0.15 < room % 1 < 0.85)
    question = Question(f"A model has ${millions}$ million parameters. A GiB is $2^{{30}}$ bytes.")
    part = question.ask(
        "weights",
        "How much memory do its weights take in bf16?",
        2 * n / GIB,
        decimals=3,
        unit="GiB",
        working=rf"${millions} \times 10^6$ parameters of 2 bytes each, divided by $2^{{30}}$.",
    )
    here = "Weights"
    part.mistake("decimal_units", DECIMAL, 2 * n / 1e9, here)
    part.mistake("float32", "That is their size in float32.", 4 * n / GIB, here)
    part.mistake("bits", "The 16 in bf16 counts bits, not bytes.", 16 * n / GIB, here)
    part.mistake("one_byte", "A bf16 number takes more than one byte.", n / GIB, here)
    part.mistake(
        "binary_million",
        "You took a million to be 1024 squared. Parameters are counted in powers of ten.",
        2 * millions / 1024,
        here,
    )
    part = question.ask(
        "state",
        "It is trained with Adam, all in float32. How much do the weights, their gradients and "
        "the optimiser's state take together?",
        16 * n / GIB,
        decimals=2,
        unit="GiB",
        working="A weight, a gradient and two running averages, of 4 bytes each: 16 bytes for "
        "each parameter.",
    )
    part.also_follows(lambda weights: 8 * weights)
    part.mistake("decimal_units", DECIMAL, 16 * n / 1e9)
    part.mistake(
        "three_copies", "You kept three numbers for each parameter. One is missing.", 12 * n / GIB
    )
    part.mistake(
        "half_the_bytes",
        "That is half of it. Did you use 16-bit numbers, or leave out Adam's state?",
        8 * n / GIB,
    )
    part = question.ask(
        "batch",
        f"In that training, each text of a batch needs ${number(per_text)}$ GiB for its "
        f"activations, and nothing else takes memory. How many texts fit on a GPU with "
        f"${gpu}$ GiB?",
        lambda state: math.floor((gpu - state) / per_text),
        working=f"Take (b) from ${gpu}$, divide by ${number(per_text)}$, and round down.",
    )
    here = "Activations"
    part.mistake(
        "rounded_up",
        "You rounded up, and the last text does not fit.",
        lambda state: math.ceil((gpu - state) / per_text),
        here,
    )
    part.mistake(
        "state_ignored",
        "You gave the whole GPU to the activations. The model and its optimiser are there too.",
        math.floor(gpu / per_text + 1e-9),
        here,
    )
    return question


@family(
    "The size of a KV cache",
    topic="memory",
    minutes=4,
    lesson="12_memory_and_compute",
    section="What it costs",
    hint="Say in words what one layer stores for one token, and for which heads. Then multiply by "
    "everything that has a copy of its own.",
)
def kv_cache(rng: Rng) -> Question:
    layers, kv, group = rng.whole(12, 80, 2), rng.whole(3, 10), rng.whole(3, 8)
    d_head, batch = rng.choice([64, 80, 96, 128]), rng.whole(4, 48)
    prompt, reply = rng.whole(1000, 6000, 100), rng.whole(300, 1500, 50)
    each, tokens = 4 * layers * kv * d_head, batch * (prompt + reply)
    question = Question(
        f"A model has ${layers}$ layers. Each has ${kv * group}$ query heads and ${kv}$ key and "
        f"value heads, all of width ${d_head}$. Its KV cache is kept in bf16. A GiB is $2^{{30}}$ "
        "bytes."
    )
    part = question.ask(
        "per_token",
        "How many bytes does each token add to the whole model's cache?",
        each,
        working=rf"A key and a value, of 2 bytes a number: $2 \times {layers} \times {kv} \times "
        rf"{d_head} \times 2$.",
    )
    for name, message, value in (
        ("half", "That is half of it. Did you count both K and V, and bytes?", each // 2),
        ("quarter", "You counted the numbers of the keys alone, not all the bytes.", each // 4),
        ("query_heads", "You used the query heads. Only keys and values are kept.", each * group),
        ("queries_cached", "You cached the queries too. They are not used again.", each * 3 // 2),
        ("float32", "That is its size in float32.", each * 2),
        ("one_layer", "That is one layer. Every layer has its own cache.", each // layers),
    ):
        part.mistake(name, message, value)
    part = question.ask(
        "total",
        f"A server holds ${batch}$ different conversations. For each, it has cached a prompt of "
        f"${prompt}$ tokens and ${reply}$ tokens of a reply. How large is the whole cache?",
        lambda per_token: per_token * tokens / GIB,
        decimals=2,
        unit="GiB",
        working=rf"Multiply (a) by ${batch} \times ({prompt} + {reply})$, and divide by "
        "$2^{30}$.",
    )
    part.mistake("decimal_units", DECIMAL, lambda per_token: per_token * tokens / 1e9, "Weights")
    for name, message, counted in (
        ("one_text", "That is one conversation. They do not share a cache.", prompt + reply),
        ("prompt_only", "The tokens that the model wrote are cached too.", batch * prompt),
        ("reply_only", "The prompt's tokens are cached too.", batch * reply),
    ):
        part.mistake(name, message, lambda per_token, n=counted: per_token * n / GIB)
    return question


@family(
    "FLOPs and hours of training",
    topic="compute",
    minutes=7,
    lesson="12_memory_and_compute",
    section="FLOPs",
    hint="Each entry of a matrix is used in one multiplication and one addition for each token. "
    "Attention has two more products, in which the keys and the values play the matrix's part.",
)
def training_time(rng: Rng) -> Question:
    layers, d, context = (
        rng.whole(12, 32, 2),
        rng.whole(1024, 2048, 128),
        rng.whole(1024, 4096, 1024),
    )
    vocab, billions = rng.whole(32_000, 64_000, 1000), rng.whole(20, 90)
    gpus, peak, percent = rng.choice([4, 8, 16]), rng.choice([312, 989]), rng.whole(30, 55)
    blocks, head, attention = 12 * layers * d * d, vocab * d, 4 * layers * d * context
    question = Question(
        f"A model has ${layers}$ layers of width ${d}$. The matrices of its blocks hold "
        f"${number(blocks)}$ parameters in all. Its embedding and its untied output head hold "
        f"${number(head)}$ each. Count only the FLOPs in matrix products, including attention's "
        "own. A multiplication is one FLOP, and an addition is another. The context is "
        f"${context}$ tokens. Count all of its positions for every token, even those that the "
        "causal mask hides."
    )
    part = question.ask(
        "forward",
        "How many FLOPs does the forward pass take for each token?",
        2 * (blocks + head) + attention,
        working=rf"Count 2 for each parameter of the blocks and the head, and $4 \times {layers} "
        rf"\times {d} \times {context}$ for the scores and the weighted sums.",
    )
    for name, message, change in (
        (
            "embedding_counted",
            "You counted the embedding. A look-up needs no arithmetic.",
            2 * head,
        ),
        ("no_head", "The output head is a matrix product too.", -2 * head),
        ("no_attention", "Attention's products, which use no parameters, are missing.", -attention),
        (
            "half_of_attention",
            "You counted half of attention's work. It has two products, and each of them both "
            "multiplies and adds.",
            -attention // 2,
        ),
        ("additions_left_out", "Each multiplication comes with an addition.", -part.value // 2),
    ):
        part.mistake(name, message, part.value + change)
    part = question.ask(
        "training",
        "How many FLOPs does training take for each token, forward and backward together?",
        lambda forward: 3 * forward,
        working="The backward pass is twice the work of the forward pass, so this is 3 times (a).",
    )
    part.mistake(
        "backward_once",
        "The backward pass is more work than the forward pass, and both are counted. Each product "
        "needs two gradients.",
        lambda forward: 2 * forward,
    )
    part.mistake(
        "six_times_forward",
        "The rule of 6 is for parameters. Your forward count already has a factor of 2 in it.",
        lambda forward: 6 * forward,
    )
    hours = billions * 1e9 / (gpus * peak * 1e12 * percent / 100) / 3600  # for one FLOP a token
    part = question.ask(
        "hours",
        f"It is trained on ${billions}$ billion tokens with ${gpus}$ GPUs. Each GPU can do "
        rf"${peak} \times 10^{{12}}$ FLOPs a second, and reaches ${percent}$% of that. How many "
        "hours does it take?",
        lambda training: training * hours,
        decimals=2,
        working=rf"Multiply (b) by ${billions} \times 10^9$, and divide by ${gpus} \times {peak} "
        rf"\times 10^{{12}} \times {number(percent / 100)} \times 3600$.",
    )
    for name, message, factor in (
        ("full_speed", "You let the GPUs run at their top speed.", percent / 100),
        ("one_gpu", "That is the time on one GPU.", gpus),
        ("minutes", "That is in minutes, not in hours.", 60),
        (
            "times_utilisation",
            "You multiplied the time by the utilisation. A slower GPU needs more time.",
            percent**2 / 1e4,
        ),
    ):
        part.mistake(
            name, message, lambda training, f=factor: training * hours * f, "What d20 and d32 cost"
        )
    return question

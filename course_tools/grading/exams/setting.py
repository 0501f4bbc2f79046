"""Sets an exam: chooses its questions, and draws each student's paper from the secret seed."""

import hmac
import inspect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from course_kit.files import decode
from course_kit.questions import Family, Variant, load_families, select
from course_lib.errors import CourseError
from course_tools.grading.exams.record import (
    ALL_PARTS,
    CODE_LETTERS,
    Drawn,
    Exam,
    Paper,
    Question,
    Source,
)
from course_tools.grading.intake.archives import digest_of
from course_tools.grading.intake.owners import Layout, Person
from course_tools.grading.students import free_stem

USUAL = (
    *("one_query", "masked_row", "head_shapes", "sinusoids", "norms", "next_token_loss"),
    *("temperature_top_k", "nanochat_depth", "encoder_layer", "kv_cache"),
)
TRIES = 20  # for a variant whose answers nobody else has
SAMPLE = 300  # variants, from which the chance of equal answers is estimated

Chosen = dict[str, tuple[Family, Source]]  # by the family's name


def choose(words: Sequence[str], files: Sequence[Path]) -> Chosen:
    """All of a private file's questions are added, unless the words name some of them."""
    private: Chosen = {}
    for path in dict.fromkeys(files):
        found = load_families(path)
        source = Source(str(path.resolve()), decode(path.read_bytes(), path)[0])
        if twice := private.keys() & {family.name for family in found}:
            raise CourseError(f"Two private files have a question called {min(twice)}.")
        private |= {family.name: (family, source) for family in found}
    own = [family for family, _ in private.values()]
    wanted = [word for each in words for word in each.split(",") if word.strip()]
    if words and not wanted:
        raise CourseError("--questions needs a topic, a lesson's number or a question's name.")
    chosen = {
        family.name: private.get(family.name) or (family, _source_of(family))
        for word in wanted or (() if private else USUAL)
        for family in select(word, own)
    }
    named = {source for _, source in chosen.values()}
    return chosen | {name: pair for name, pair in private.items() if pair[1] not in named}


def _source_of(family: Family) -> Source:
    path = Path(inspect.getfile(family.make))
    return Source(path.name, path.read_text(encoding="utf-8"))


def add_questions(exam: Exam, chosen: Chosen) -> None:
    for number, (family, source) in enumerate(chosen.values(), 1):
        exam.questions.append(_question(exam, number, family, source))


def _question(exam: Exam, number: int, family: Family, source: Source) -> Question:
    key = digest_of(source.text.encode())
    exam.sources[key] = source
    sample = [family.draw(seed) for seed in range(SAMPLE)]
    answers = [variant.answers for variant in sample]
    chance = {part: _chance(repr(each[part]) for each in answers) for part in answers[0]}
    chance[ALL_PARTS] = _chance(map(repr, answers))
    points = {part.name: part.points for part in sample[0].parts}
    about = family.title, family.minutes, family.lesson, family.section
    return Question(number, family.name, *about, key, sample[0].forms, points, chance)


def _chance(answers: Iterable[str]) -> float:
    """The share of pairs that are equal, with one more, as a sample cannot show that it is 0."""
    pairs = sum(count * (count - 1) for count in Counter(answers).values()) / 2
    return (pairs + 1) / (SAMPLE * (SAMPLE - 1) / 2 + 1)


def add_papers(exam: Exam, people: Iterable[Person], layout: Layout) -> None:
    for question in exam.questions if exam.papers else ():
        if exam.redrawn(question, exam.papers[0]) is None:
            raise CourseError(
                f"The stored code of {question.name} no longer gives the same question here, so "
                "no paper can be added. Use the computer and the release that set the exam."
            )
    stems = {paper.file.casefold() for paper in exam.papers}
    taken: list[set[str]] = [
        {repr(exam.stored(question, paper).answers) for paper in exam.papers}
        for question in exam.questions
    ]
    for person in people:
        file = free_stem(person.label, stems)
        drawn = [_draw(exam, q, file, seen) for q, seen in zip(exam.questions, taken, strict=True)]
        letters = "".join(CODE_LETTERS[n % len(CODE_LETTERS)] for n in _secret(exam, "code", file))
        exam.papers.append(Paper(person, layout, file, f"{letters[:4]}-{letters[4:8]}", drawn))


def _secret(exam: Exam, *words: str) -> bytes:
    return hmac.digest(exam.secret.encode(), repr((exam.identity, words)).encode(), "sha256")


def _draw(exam: Exam, question: Question, student: str, taken: set[str]) -> Drawn:
    for attempt in range(TRIES):
        variant = _variant(exam, question, _secret(exam, "seed", student, str(attempt)).hex()[:32])
        if repr(variant.answers) not in taken:
            break
    taken.add(repr(variant.answers))
    return Drawn.of(variant)


def _variant(exam: Exam, question: Question, seed: str) -> Variant:
    where = f"{exam.sources[question.source].file}, question {question.family}"
    try:
        variant = exam.family(question).draw(seed)
    except Exception as error:  # an instructor's code, on a seed that its trial did not have
        raise CourseError(f"{where}: a draw failed with {type(error).__name__}: {error}") from None
    points = {part.name: part.points for part in variant.parts}
    if (variant.forms, points) != (question.forms, question.points):
        raise CourseError(f"{where}: its variants differ in their parts, points or forms.")
    return variant


def update(exam: Exam, private: Chosen) -> Iterator[str]:
    """Take today's code for each question that it still words as the papers do."""
    for at, old in enumerate(exam.questions):
        try:
            family, source = private.get(old.family) or choose([old.family], [])[old.family]
        except (CourseError, KeyError):
            yield f"{old.name} is left as it was. To update it, give --private its file."
            continue
        if source.text == exam.sources[old.source].text:
            continue
        new = _question(exam, old.number, family, source)
        drawn = [Drawn.of(family.draw(paper.questions[at].seed)) for paper in exam.papers]
        pairs = list(zip(exam.papers, drawn, strict=True))
        if (new.forms, new.points) != (old.forms, old.points) or any(
            paper.questions[at].wording != now.wording for paper, now in pairs
        ):
            yield (
                f"{old.name} is left as it was, since today's version would change a paper. "
                f"If it is faulty, grade with --drop {old.name}."
            )
            continue
        exam.questions[at] = replace(new, title=old.title, minutes=old.minutes)
        for paper, now in pairs:
            paper.questions[at] = now
        yield f"{old.name} has today's answers and mistakes. Give `course grade` --exam again."
    used = {question.source for question in exam.questions}
    exam.sources = {key: source for key, source in exam.sources.items() if key in used}


def shared(exam: Exam) -> Iterator[tuple[Question, int]]:
    """The questions with too few variants for the class, and how many students share one."""
    for question in exam.questions:
        counts = Counter(repr(exam.stored(question, paper).answers) for paper in exam.papers)
        if size := sum(count for count in counts.values() if count > 1):
            yield question, size

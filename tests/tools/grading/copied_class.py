"""A made-up class with planted copies. docs/copying.md says what it does and does not show.

An honest student takes each answer from the model-written sets in `tests/exercises/fresh`, or by
the solution's route, and retypes it with their own habits. So many have the same answer by chance.
"""

import ast
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from course_kit.checking.data.results import Result
from course_kit.checking.store import load_keys
from course_tools.authoring.keys import load_exercises
from course_tools.catalogue import graded_sheets
from course_tools.grading.copying.evidence import find_copying
from course_tools.grading.records import FORMAT, Exercise, Results, Student, Worksheet
from tests.exercises.fresh_answers import answers

KINDS = [
    *["unchanged"] * 2,
    *["renamed, with the prose reworded"] * 3,
    *["renamed, with their own prose"] * 3,
    "three functions, renamed",
    "only the prose, reworded",
]
# All make the same points in the same order, with the subject's stock phrases.
PROSE = [
    "{|My friend is wrong. |I disagree with this. |This is only half true. |The friend is right "
    "about the {ranking|order}, but not about {the weights|the rest}. |It does matter. }",
    "{Without the division|If we do not {divide|scale}|Without scaling|When the scores are not "
    "{scaled|divided}}, {the scores|the dot products|the logits} {get|become|grow} "
    "{larger|bigger|very large|more spread out} {as d_k grows|as the dimension increases|with the"
    " width|for large d_k}. ",
    "{|{This is because|The reason is that|Note that} }{the|each|a} {dot product|score} is {a sum"
    " of|the sum of|made of} d_k {terms|products|independent terms}, {so|which means that|and "
    "therefore} {its variance is d_k|the variance grows with d_k|it has variance d_k}{| and "
    "{the|its} standard deviation is the {square root|root} of {d_k|that}}. ",
    "{Dividing by the {square root|root}|The scaling|That is why the {root|square root}} "
    "{keeps|brings|puts} {the variance|the spread|the standard deviation} {at|close to|back "
    "to|around} {1|one}{| for any {width|dimension}| no matter how large d_k is}. ",
    "{Large scores|Big gaps|Such large values} {make|cause} {the softmax|softmax} {saturate|very "
    "peaked|almost one-hot|too sharp}{|, {so|and} {almost|nearly} all {of the|the} "
    "{weight|attention} {goes to|lands on|is on} {one|a single} key}. ",
    "{Then|In that case|As a result|Because of this} the gradients {are|become|get} {very "
    "small|tiny|close to zero|almost zero}{, and| so|, which means} {the model {cannot "
    "learn|learns very slowly|stops learning}|training {is slow|gets stuck|becomes unstable}}.",
]
COMMENTS = (
    "{subtract the {max|maximum} {for numerical stability|to avoid overflow|so that exp does not "
    "overflow}|{compute|get|work out} the {result|output}{| and return it}|same as in the lesson|"
    "{check|mind} the shapes{| here}|TODO{| clean this up}|this {works|passes the check}{| now}}"
)
SYNONYMS = {"large": "big", "so": "hence", "very": "really", "almost": "nearly", "grows": "rises"}
HABITS = {
    "transpose": ["mT", "mT", "swapaxes(-1, -2)", "swapaxes(-2, -1)"],
    "functions": [False, False, True],
    "axis": ["as it is", "as it is", "named", "by place"],
    "root": ["as it is", "as it is", "np.sqrt({})", "math.sqrt({})", "({}) ** 0.5"],
    "result": [False, False, False, True],
    "steps": [0, 0, 0.15, 0.3],  # how often a part of a line gets a line of its own
    "names": ["as it is", "as it is", "short", "long"],
    "comments": [False, False, True],
}


def spun(grammar, rng):
    while (
        chosen := re.sub(r"{([^{}]*)}", lambda m: rng.choice(m[1].split("|")), grammar)
    ) != grammar:
        grammar = chosen
    return grammar


class Retyping(ast.NodeTransformer):
    """A student has the same habits in every exercise, and keeps to them four times in five."""

    def __init__(self, habits, rng):
        self.rng = rng
        self.habits = {
            k: rng.choice(HABITS[k]) if rng.random() < 0.2 else v for k, v in habits.items()
        }

    def visit_Attribute(self, node):
        self.generic_visit(node)
        if node.attr == "mT":
            return expression(f"({ast.unparse(node.value)}).{self.habits['transpose']}")
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        called, habits = ast.unparse(node.func), self.habits
        if called in ("np.sqrt", "math.sqrt") and habits["root"] != "as it is":
            return expression(habits["root"].format(ast.unparse(node.args[0])))
        if re.search(r"(?<!np)(?<!torch)\.(sum|max|mean|var)$", called):
            if habits["axis"] == "named" and len(node.args) == 1:
                node.keywords.insert(0, ast.keyword("axis", node.args.pop()))
            elif habits["axis"] == "by place" and [k.arg for k in node.keywords[:1]] == ["axis"]:
                node.args.append(node.keywords.pop(0).value)
            if habits["functions"]:
                node.args.insert(0, node.func.value)
                node.func = expression(f"np.{node.func.attr}")
        return node

    def visit_Return(self, node):
        self.generic_visit(node)
        if self.habits["result"] and not isinstance(node.value, ast.Name | ast.Tuple | None):
            return ast.parse(f"result = {ast.unparse(node.value)}\nreturn result").body
        return self.in_steps(node)

    def visit_Assign(self, node):
        return self.in_steps(self.generic_visit(node))

    def in_steps(self, node):
        line = ast.unparse(node)
        parts = [n for n in ast.walk(node.value or node) if isinstance(n, ast.Call | ast.BinOp)][1:]
        if not parts or re.search(r"\b(for|if|lambda)\b", line):
            return node
        if self.rng.random() >= self.habits["steps"]:
            return node
        part = ast.unparse(self.rng.choice(parts))
        return ast.parse(f"part = {part}\n{line.replace(part, '(part)', 1)}").body


def expression(code):
    return ast.parse(code, mode="eval").body


def renamed(tree, new_name, *, parameters=False):
    own = [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    given = [
        node.arg for node in ast.walk(tree) if isinstance(node, ast.arg) and node.arg != "self"
    ]
    names = [*own, *given] if parameters else [name for name in own if name not in given]
    new = {name: new_name(at, name) for at, name in enumerate(dict.fromkeys(names))}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)
    return tree


def retyped(code, habits, rng, *, is_solution):
    """Nobody who has not seen the solution has its comments, or all its names."""
    tree = Retyping(habits, rng).visit(ast.parse(code))
    if habits["names"] != "as it is" or is_solution:
        is_long = habits["names"] == "long"
        renamed(tree, lambda at, name: f"{name}_values" if is_long else f"{name[0]}{at}")
    code = ast.unparse(ast.fix_missing_locations(tree))
    if habits["comments"]:
        code = code.replace(":\n", f":\n    # {spun(COMMENTS, rng)}\n", 1)
    return code


def disguised(code, rng):
    """Every name changed, comments replaced, and other quotes, brackets, breaks and indents."""
    tree = renamed(ast.parse(code), lambda at, _: f"{rng.choice('abctuw')}_{at}", parameters=True)
    code = re.sub(r"(?m)^( +)return (.+)", r"\1# done\n\1return (\n\2\n)", ast.unparse(tree))
    code = re.sub(r"(?m)^( +\w+) = (.+)", r"\n\1=( \2 )", code)
    return code.replace("    ", "\t").replace("'", '"').replace(", ", ",")


def reworded(text, rng):
    sentences = re.split(r"(?<=\.) ", " ".join(SYNONYMS.get(word, word) for word in text.split()))
    sentences.insert(0, sentences.pop(rng.randrange(len(sentences))))
    return "\n".join([*sentences, "That is how I understand it."])


@cache
def pools(sheet):
    """By exercise and by whether they are right."""
    found = defaultdict(list)
    for answer in answers():
        try:
            ast.parse(answer.source)
        except SyntaxError:
            continue
        if answer.sheet == sheet:
            found[answer.name, answer.right].append(answer.source.strip())
    return found


def honest_work(sheet, rng, *, retype=True):
    habits = {name: rng.choice(choices) for name, choices in HABITS.items()}
    skill, work = rng.betavariate(4, 1.8), {}
    for exercise in load_exercises(sheet):
        is_right = rng.random() < skill
        if exercise.kind == "written":
            work[exercise.name] = spun("".join(s for s in PROSE if rng.random() < 0.85), rng)
        elif not is_right and rng.random() < 0.1:
            work[exercise.name] = exercise.starter
        elif exercise.kind == "value":
            choices = exercise.right_sources() if is_right else exercise.wrong_sources().values()
            work[exercise.name] = rng.choice([*choices] or [exercise.starter])
        else:
            is_solution = is_right and rng.random() < 0.25
            code = (
                exercise.solution
                if is_solution
                else rng.choice(pools(sheet)[exercise.name, is_right])
            )
            if retype or is_solution:
                code = retyped(code, habits, rng, is_solution=is_solution)
            work[exercise.name] = code
    return work


def copied_work(sheet, kind, source, own, rng):
    exercises = load_exercises(sheet)
    functions = [each.name for each in exercises if each.kind in ("function", "module")]
    if kind == "unchanged":
        return dict(source)
    work = dict(own)
    if "renamed" in kind:
        for name in rng.sample(functions, min(3, len(functions))) if "three" in kind else functions:
            work[name] = disguised(source[name], rng)
    if "reworded" in kind:
        work |= {e.name: reworded(source[e.name], rng) for e in exercises if e.kind == "written"}
    return work


@dataclass
class CopiedClass:
    work: dict  # by student and exercise
    planted: dict  # each copy's kind, by its pair of students


def copied_class(sheet, seed, size=200, kinds=KINDS, *, retype=True):
    """The sources are drawn blindly, so one may have nothing rare to copy."""
    rng = random.Random(f"{sheet} {seed}")
    work = {f"s{number:04}": honest_work(sheet, rng, retype=retype) for number in range(size)}
    chosen, planted = rng.sample(list(work), 2 * len(kinds)), {}
    for kind, source, copier in zip(kinds, chosen[::2], chosen[1::2], strict=True):
        work[copier] = copied_work(sheet, kind, work[source], work[copier], rng)
        planted[frozenset((source, copier))] = kind
    return CopiedClass(work, planted)


@cache
def course_of(sheet):
    (found,) = graded_sheets([sheet])
    return {sheet: (found, load_keys(found))}


def as_results(sheet, work):
    """What grading gives for these answers, as far as the search for copies reads it."""
    exercises = [Exercise(each.name, each.kind, each.points) for each in load_exercises(sheet)]
    written = {each.name for each in exercises if each.written}
    students = [
        Student(
            name,
            code=own,
            results=[
                Result(e, "written", 0, 1, "", text=text if e in written else "")
                for e, text in own.items()
            ],
        )
        for name, own in work.items()
    ]
    return Results(FORMAT, 0, [Worksheet(sheet, sheet, exercises)], students)


def search(sheet, work):
    return find_copying(as_results(sheet, work), course_of(sheet))


def pairs_in(findings):
    return {frozenset(pair.students) for group in findings.groups for pair in group}

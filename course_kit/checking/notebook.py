"""`check` and `hint`, as a student calls them."""

import difflib
import sys
from typing import Any

from msgspec.structs import asdict

from course_kit.checking.assess import examine
from course_kit.checking.data.keys import Key
from course_kit.checking.data.results import Result
from course_kit.checking.feedback.cards import as_html, as_text
from course_kit.checking.feedback.hints import hint_as_text, hints_as_html, how_to_call
from course_kit.checking.store import key_files, read
from course_kit.editor import kernel_shell

NOT_GIVEN: Any = object()
last_hint_asked: set[str] = set()  # the exercises whose solutions may be shown


class ShownResult(Result, dict=True):
    """A result that `check` has shown, so that ending a cell with it does not show it twice."""

    def _ipython_display_(self) -> None:
        if self.__dict__.pop("shown_in", None) != _cell_number():
            present(as_text(self), as_html(self))

    def __repr__(self) -> str:
        return f"<{self.name}: {self.status}, {self.score:g} of {self.max_score:g}>"

    def __str__(self) -> str:
        return as_text(self)

    def __bool__(self) -> bool:
        return self.passed


def check(name: str, answer: object = NOT_GIVEN, *, show: bool = True) -> Result:
    """Try `answer` on the exercise's cases, and say which mistake it makes, if any.

    With no `answer`, the variable of that name is checked. A wrong answer never raises.
    """
    namespace = sys._getframe(1).f_globals
    key = find_key(name)
    if isinstance(key, str):
        result = Result(getattr(name, "__name__", str(name)), "unknown", 0, 0, key)
    else:
        answer = namespace.get(name) if answer is NOT_GIVEN else answer
        result = examine(key, answer, namespace)
    if result.status == "written":
        result.message += f" To mark it yourself, run `{how_to_call('show_guide', name)}`."
    shown = ShownResult(**asdict(result))
    if show:
        present(as_text(shown), as_html(shown))
        shown.__dict__["shown_in"] = _cell_number()
    return shown


def hint(name: str, number: int = 1) -> None:
    """Show the three hints folded, or with hint 2 or 3 open. Outside a notebook, print that one."""
    key = find_key(name)
    if isinstance(key, str):
        print(key)
    elif number not in (1, 2, 3):
        print("There are three hints: ask for 1, 2 or 3.")
    else:
        if number == 3:
            last_hint_asked.add(name)
        present(hint_as_text(key, number), hints_as_html(key, number))


def find_key(name: object, example: str = 'check("softmax", softmax)') -> Key | str:
    """The exercise's key, or a sentence on why there is none."""
    if not isinstance(name, str):
        return f"The exercise's name comes first, in quotes: `{example}`."
    files = key_files()
    if name in files:
        return read(files[name], Key)
    spelt = {known.lower(): known for known in files}
    nearest = difflib.get_close_matches(name.lower(), spelt, n=1, cutoff=0.4)
    advice = f"Did you mean `{spelt[nearest[0]]}`?" if nearest else "Use the name in its heading."
    return f"There is no exercise called `{name}`. {advice}"


def _cell_number() -> int:
    return getattr(kernel_shell(), "execution_count", 0)


def present(text: str, html: str) -> None:
    if kernel_shell() is None:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding))
    else:
        from IPython.display import display

        display({"text/plain": text, "text/html": html}, raw=True)

"""The badge and the cell that take a notebook to Google Colab.

Colab opens the file that is in the repository, and has none of the course until that file's cell
installs it. So `repository` is always the address of a copy whose notebooks went through
`for_colab`, as those of `course release --repository` do.
"""

import re
from dataclasses import dataclass
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode

from course_lib.errors import CourseError

COLAB = "https://colab.research.google.com"
BADGE_ID, CELL_ID = "colab-badge", "colab-install"

# The grader knows this cell by the pattern in `sandbox/help_calls.py`. Colab's export to a script
# would comment out a `%pip`, which leaves an `if` with no body.
_CELL = """\
# In Colab, this installs the course. Anywhere else, it does nothing.
if "google.colab" in str(get_ipython()):
    !pip install --quiet "{requirement}"\
"""
_NAME = r"(?!\.+(?:/|$))[\w.~+-]+"  # nothing that a shell or Markdown would read
_GITHUB = re.compile(
    r"(?:(?:https?://)?(?:www\.)?github\.com/|(?:ssh://)?git@github\.com[:/])"
    rf"(?P<name>{_NAME}/{_NAME}?)(?:\.git)?"
    rf"(?:/tree/(?P<branch>{_NAME})(?:/(?P<folder>{_NAME}(?:/{_NAME})*))?)?",
    re.ASCII | re.IGNORECASE,
)
_OTHER_HOST = re.compile(rf"https://[\w.-]+(?::\d+)?(?:/(?!-/){_NAME})+", re.ASCII)


@dataclass(frozen=True)
class Repository:
    """Where a copy of the course is published."""

    address: str  # for git
    github: str = ""  # OWNER/NAME
    branch: str = ""  # none for the default one
    folder: str = ""  # none if the copy is at the top

    @property
    def requirement(self) -> str:
        branch = f"@{self.branch}" if self.branch else ""
        folder = f"#subdirectory={self.folder}" if self.folder else ""
        return f"git+{self.address}{branch}{folder}"


def read_repository(repository: str) -> Repository:
    """An address as a browser or git shows it. After `/tree/`, the first name is the branch."""
    text = repository.strip().removeprefix("git+").rstrip("/")
    if found := _GITHUB.fullmatch(text):
        name, branch, folder = (found[part] or "" for part in ("name", "branch", "folder"))
        return Repository(f"https://github.com/{name}", name, branch, folder)
    if re.match(r"https?://[^/]*@", text):
        raise CourseError(
            "The repository's address holds a user name or a token, which every notebook would "
            "show. Give the public address."
        )
    if _OTHER_HOST.fullmatch(text) and not re.search(r"[/.]github\.(com|io)/", text.lower()):
        return Repository(text)
    raise CourseError(
        f"{repository!r} is not the address of a git repository. Write it as "
        "https://github.com/OWNER/NAME, followed by /tree/BRANCH or /tree/BRANCH/FOLDER if needed."
    )


def colab_link(repository: str, path: str) -> str:
    """The address that opens the copy's notebook `path`, such as `notebooks/00_welcome.ipynb`."""
    place = read_repository(repository)
    if not place.github:
        raise CourseError(f"Colab opens notebooks only from GitHub, and {place.address} is not.")
    within = "/".join(filter(None, [place.branch or "HEAD", place.folder, path]))
    return f"{COLAB}/github/{place.github}/blob/{quote(within)}"


def for_colab(notebook: NotebookNode, repository: str, path: str) -> NotebookNode:
    """A copy of a lesson or worksheet, with the badge on top and the cell before all other code.

    They replace those of any other address. A repository that is not on GitHub gets no badge.
    """
    place, copy = read_repository(repository), nbformat.from_dict(notebook)
    copy.cells = [cell for cell in copy.cells if cell.get("id") not in (BADGE_ID, CELL_ID)]
    first_code = next((i for i, cell in enumerate(copy.cells) if cell.cell_type == "code"), 0)
    install = nbformat.v4.new_code_cell(_CELL.format(requirement=place.requirement), id=CELL_ID)
    copy.cells.insert(first_code, install)
    if place.github:
        link = colab_link(repository, path)
        # Any more words, and the grader would offer them to the marker of a blank written answer.
        badge = f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]({link})"
        copy.cells.insert(0, nbformat.v4.new_markdown_cell(badge, id=BADGE_ID))
    return copy

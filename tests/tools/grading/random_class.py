"""Makes up a class whose true grades are known, as its downloads and its gradebook."""

import csv
import io
import re
import zipfile
from dataclasses import dataclass, field

from tests.tools.grading.classroom import FULL, LOW, RIGHT, SLIP, WEAK, notebook

WORK = {LOW: WEAK, FULL - 1: SLIP, FULL: RIGHT}
STRAY_SHEET = notebook("02_self_attention")
FIRST = ["Ada", "Bo", "José", "Zoë", "Иван", "明", "Mary Ann", "Jean-Luc", "Al", "Eve"]
LAST = ["Example", "O'Neil", "Müller", "李", "van Dam", "Петров", "Li", "Team", "Smith-Jones"]
FILE_NAMES = ["01_attention_basics", "hw", "hw_1_2", "2026_hw", "my work (1)", "12_final", "a - b"]
DAYS = (1, 3, 5)  # of handing in; a download is made on the day after each
KEEPS_ALL_ATTEMPTS = ("blackboard", "brightspace", "pattern", "no pattern")
ORDERS_ATTEMPTS = ("canvas", "canvas groups", "gradescope", *KEEPS_ALL_ATTEMPTS)
LAYOUTS = (*ORDERS_ATTEMPTS, "moodle", "moodle teams", "github", "files", "folders", "like canvas")


@dataclass
class Person:
    first: str
    last: str
    id: int
    login: str
    team: str = ""

    @property
    def name(self):
        return f"{self.first} {self.last}"


@dataclass
class Owner:
    """A person or a team. An attempt is a day, and files whose first is the one that is meant."""

    people: list[Person]
    number: int
    attempts: dict[int, list[tuple[str, bytes]]] = field(default_factory=dict)
    points: float = 0  # of the last attempt


class RandomClass:
    def __init__(self, rng, layout, clean):
        self.rng, self.layout = rng, layout
        self.owner_of = {}  # by file
        size, first_id = rng.randint(4, 8), rng.choice([1, 40, 1001, 250_000])
        names = rng.sample([(first, last) for first in FIRST for last in LAST], size)
        if not clean and rng.random() < 0.3:
            names[1] = names[0]
        self.people = [
            Person(*name, first_id + n, f"{'abcdefgh'[n]}{rng.choice(['x', '_y', '.z'])}{n + 10}")
            for n, name in enumerate(names)
        ]
        has_teams = layout in ("canvas groups", "moodle teams", "gradescope")
        waiting, self.owners = rng.sample(self.people, size), []
        word = rng.choice(["Project ", "Team ", "Group_"] + ["Owls "] * (not clean))
        while waiting:
            team = [waiting.pop() for _ in range(min(len(waiting), rng.randint(1, 1 + has_teams)))]
            self.owners.append(Owner(team, first_id + len(self.owners)))
            for person in team if has_teams else ():
                person.team = f"{word}{len(self.owners)}"
        for at, owner in enumerate(self.owners):
            self._hand_in(owner, clean, with_stray=at == 0 and len(self.owners) > 2)

    def _hand_in(self, owner, clean, with_stray):
        rng, one_file = self.rng, self.layout in ("files", "like canvas", "no pattern")
        once = clean and self.layout == "no pattern"
        days = sorted(rng.sample(DAYS, 1 if once else rng.choice([1, 1, 2, 3])))
        earned = rng.sample(list(WORK), len(days))
        if clean and self.layout not in ORDERS_ATTEMPTS:
            earned.sort()
        name = rng.choice(FILE_NAMES[:2] if clean else FILE_NAMES)
        for day, owner.points in zip(days, earned, strict=True):
            files = [(f"{name}.ipynb", WORK[owner.points] + b" " * (owner.number % 97 + day))]
            if not one_file:
                files += [("figure.png", b"\x89PNG\r\n\x1a\n")] * (rng.random() < 0.2)
                files += [("other.ipynb", STRAY_SHEET)] * (with_stray and rng.random() < 0.5)
                if not clean and rng.random() < 0.2:
                    files.append(("draft.ipynb", rng.choice([*WORK.values(), RIGHT[:999]])))
            owner.attempts[day] = files

    def download(self, path, today):
        """Whether anyone has handed in by this day."""
        files, metadata = {}, ""
        for owner in self.owners:
            days = [day for day in owner.attempts if day < today]
            for day in days if self.layout in KEEPS_ALL_ATTEMPTS else days[-1:]:
                for at, (name, data) in enumerate(owner.attempts[day]):
                    where = self._path(owner, day, at, name)
                    files[where], self.owner_of[where] = (day, data), owner
            if days:
                people = [
                    f'{{":name": "{p.name}", ":sid": {p.id}, ":email": {p.login}@x.example}}'
                    for p in owner.people
                ]
                metadata += (
                    f"submission_{owner.number}{days[-1]}:\n  :submitters: [{', '.join(people)}]\n"
                )
                metadata += f"  :created_at: 2030-01-0{days[-1]} 09:00:00 Z\n"
        if not files:
            return False
        if self.layout == "gradescope":
            files["export/submission_metadata.yml"] = 1, metadata.encode()
        files |= dict.fromkeys(
            self.rng.sample(["README.txt", "__MACOSX/._a", ".DS_Store"], 2), (1, b"x")
        )
        with zipfile.ZipFile(path, "w") as archive:
            for name, (day, data) in self.rng.sample(sorted(files.items()), len(files)):
                archive.writestr(zipfile.ZipInfo(name, (2030, 1, day, 9, 0, 0)), data)
        return True

    def _path(self, owner, day, at, name):
        person = owner.people[0]
        attachment = 9_000_000 + 1000 * day + 10 * self.owners.index(owner) + at
        sortable = re.sub(r"\W", "", (person.last + person.first).lower())
        team = person.team.lower().replace(" ", "_")
        group = person.team.replace("_", " ")
        return {
            "canvas": f"{sortable}_{person.id}_{attachment}_{name}",
            "canvas groups": f"{team}_{person.id}_{attachment}_{name}",
            "moodle": f"{person.name}_{person.id}_assignsubmission_file/{name}",
            "moodle teams": f"{group}_{owner.number}_assignsubmission_file_{name}",
            "blackboard": f"Week_1_{person.login}_attempt_2030-01-0{day}-09-00-00_{name}",
            "brightspace": f"{person.id}-77 - {person.name} - Jan {day}, 2030 905 AM/{name}",
            "gradescope": f"export/submission_{owner.number}{day}/{name}",
            "github": f"w1-submissions/w1-{person.login}/{name}",
            "files": f"{person.login}.ipynb",
            "folders": f"submissions/{person.login}/{name}",
            "like canvas": f"{person.login}_2026_{40_000 + person.id}_sheet.ipynb",
            "pattern": f"{person.login}@x.example_{day}_{name}",
            "no pattern": f"{person.login}@x.example_{day}_{name}",
        }[self.layout]

    def gradebook(self, path):
        """Writes it, and gives the heading of its ids. The column W is worth FULL + 3."""
        most, people = f"{FULL + 3:g}", self.people
        if self.layout.startswith("moodle"):
            rows = [["Identifier", "Full name", "Status", "Group", "Grade", "Maximum Grade"]]
            rows += [[f"Participant {p.id}", p.name, "-", p.team, "", most] for p in people]
        elif self.layout == "blackboard":
            rows = [
                [
                    "Student ID",
                    "Username",
                    "First Name",
                    "Last Name",
                    f"W [Total Pts: {most} Score] |9",
                ]
            ]
            rows += [[p.id, p.login, p.first, p.last, ""] for p in people]
        elif self.layout == "brightspace":
            rows = [
                [
                    "OrgDefinedId",
                    "First Name",
                    "Last Name",
                    f"W Points Grade <Numeric MaxPoints:{most}>",
                ]
            ]
            rows += [[f"#S{p.id}", p.first, p.last, ""] for p in people]
        else:
            rows = [["Student", "ID", "SIS Login ID", "Section", "Group", "W (9)"]]
            rows += [["Points Possible", "", "", "", "", most]]
            rows += [[f"{p.last}, {p.first}", p.id, p.login, "A", p.team, ""] for p in people]
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        path.write_text(text.getvalue(), encoding="utf-8")
        return "ID" if "ID" in rows[0] else rows[0][0]

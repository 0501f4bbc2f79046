"""What the coordinator and a worker say to each other: one line of JSON a message.

Everything that a worker says after `Ready` may have been written by a student's code, so it is
size-limited and validated, and holds nothing that runs.
"""

import socket
import struct

from msgspec import Raw, Struct, json

from course_kit.checking.data.keys import Growth, Probe, Sheet
from course_kit.checking.data.observations import Request
from course_tools.sandbox.limits import Limits

# The variables that point a worker at its scratch folder.
FOLDERS = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP")

# What the coordinator asks of the warm process, which forks the workers.
REQUEST = struct.Struct("ii")  # a kind, and a size or a process's id
SETTING, PLAN, FORK, END, STATUS = range(5)

RUN_FAILED = "%run"  # in `Step.causes`, before the error of a script that may define anything


class Setting(Struct):
    """What all the workers of a run share."""

    limits: Limits
    scratch: str  # the folder that holds each worker's own
    private: list[str]
    coordinator: int
    torch: bool
    shell: bool = False  # a real IPython shell and real libraries, in place of the stand-ins


class Plan(Struct):
    """A worksheet and how to try its answers. It holds no expected output."""

    sheet: Sheet
    probes: list[Probe]
    public: dict[str, Probe] = {}  # for a closer look, where `probes` are of another seed
    growth: dict[str, Growth] = {}


class Job(Struct):
    sheet: str
    cells: list[str]
    scratch: str
    faults: dict[str, str]  # steps that ended an earlier worker, each with what it did
    files: dict[str, bytes] = {}


class Ready(Struct, tag=True, array_like=True):
    pid: int
    slowness: float  # how many times longer than usual this machine takes


class Begun(Struct, tag=True, array_like=True):
    """Sent before any of the student's code runs, which may be long before the first reading."""

    memory: int


class Step(Struct, tag=True, array_like=True):
    """What is about to run: a statement, or the probe of an exercise's definition."""

    id: str
    exercise: str = ""
    code: str = ""
    note: str = ""
    causes: str = ""  # the errors of the statements that the answer may have needed
    imitated: bool = False  # it may need something that a stand-in replaced


class Loading(Struct, tag=True, array_like=True):
    """A library is being imported, which takes time that is not the student's."""


class Seen(Struct, tag=True, array_like=True):
    observation: Raw  # supersedes the step's last one


class Spent(Struct, tag=True, array_like=True):
    """The step ran out of memory, and may still hold it: go on in a new worker."""


class Done(Struct, tag=True, array_like=True):
    """After the first of these the scores are settled, and a `Wanted` may follow."""


class Wanted(Struct):
    """The wrong answers to look at more closely, for their feedback."""

    requests: dict[str, Request]


class Looked(Struct, tag=True, array_like=True):
    exercise: str
    look: Raw


Message = Begun | Step | Loading | Seen | Spent | Done | Looked


def line(message: Struct) -> bytes:
    return json.encode(message) + b"\n"


def receive_exactly(connection: socket.socket, size: int) -> bytes:
    data = connection.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionResetError
    return data

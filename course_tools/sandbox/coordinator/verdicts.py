"""Judges what workers found. Only here, in the coordinator, do outputs meet the expected ones."""

import copy
import hashlib
import threading
from collections import OrderedDict
from contextlib import suppress

from msgspec import DecodeError, json

from course_kit.checking.assess import assess, first_look
from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import CloserLook, Observation, Request
from course_kit.checking.data.plain import Plain
from course_kit.checking.data.results import Result
from course_tools.sandbox.coordinator.supervisor import Finding

REMEMBERED = 2000
UNREACHED = "The notebook hung or crashed so often that this answer was never reached."

_decode = json.Decoder(Observation).decode
_decode_look = json.Decoder(CloserLook).decode


class Verdicts:
    """Remembers recent results, since most of a class gives the same outputs to the last bit."""

    def __init__(self) -> None:
        self.known: OrderedDict[tuple[object, ...], tuple[Result, Request | None]] = OrderedDict()
        self.lock = threading.Lock()

    def on_all(self, keys: list[Key], findings: dict[str, Finding]) -> list[Result]:
        results: list[Result] = []
        for key in keys:
            sound = frozenset(each.name for each in results if each.passed and not each.follows)
            results.append(self.on(key, findings.get(key.name), sound))
        return results

    def requests(self, keys: list[Key], findings: dict[str, Finding]) -> dict[str, Request]:
        """What a closer look could add to the feedback on each wrong answer."""
        return {
            key.name: request
            for key in keys
            if (finding := findings.get(key.name)) and not finding.fault
            if (request := self._judged(key, finding, frozenset())[1])
        }

    def on(self, key: Key, finding: Finding | None, sound: frozenset[str] = frozenset()) -> Result:
        """The `sound` earlier answers are right, so a hang is not blamed on them."""
        if finding is None:
            result = assess(key, Observation(cause=UNREACHED))
            result.doubt = UNREACHED
            return result
        return copy.copy(self._judged(key, finding, sound if finding.fault else frozenset())[0])

    def _judged(
        self, key: Key, finding: Finding, sound: frozenset[str]
    ) -> tuple[Result, Request | None]:
        digest = hashlib.sha256(finding.observation + b"\n" + finding.closer).digest()
        identity = (key.name, finding.fault, sound, digest)
        with self.lock:
            if identity not in self.known:
                seen = _observation(key.name, finding)
                seen.leans_on = [name for name in seen.leans_on if name not in sound]
                self.known[identity] = _judge(key, seen, finding.closer)
                if len(self.known) > REMEMBERED:
                    self.known.popitem(last=False)
            self.known.move_to_end(identity)
            return self.known[identity]


def values_of(name: str, finding: Finding) -> list[Plain]:
    """Of a value exercise with one case: what each of its definitions gave, if anything."""
    runs = [_observation(name, each).own for each in (*finding.earlier, finding)]
    return [run.outcomes[0].value if run and run.outcomes else None for run in runs]


def _judge(key: Key, seen: Observation, closer: bytes) -> tuple[Result, Request | None]:
    if closer:
        with suppress(Exception):  # a worker can send anything, and the class must still be graded
            return assess(key, seen, _decode_look(closer)), None
    return first_look(key, seen)


def _observation(name: str, finding: Finding) -> Observation:
    try:
        observation = _decode(finding.observation or b"{}")
    except (DecodeError, RecursionError, UnicodeError):
        return Observation(cause=f"What your `{name}` returned could not be read.")
    if finding.fault:
        observation.cause = f"Your `{name}` {finding.fault}."
    return observation

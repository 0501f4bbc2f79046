"""Judges what workers found. Only here, in the coordinator, do outputs meet the expected ones."""

import copy
import hashlib
import threading
from collections import OrderedDict

from msgspec import DecodeError, json

from course_kit.checking.assess import assess
from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import Observation
from course_kit.checking.data.results import Result
from course_tools.sandbox.coordinator.supervisor import Finding

REMEMBERED = 2000
UNREACHED = "The notebook hung or crashed so often that this answer was never reached."

_decode = json.Decoder(Observation).decode


class Verdicts:
    """Remembers recent results, since most of a class gives the same outputs to the last bit."""

    def __init__(self) -> None:
        self.known: OrderedDict[tuple[object, ...], Result] = OrderedDict()
        self.lock = threading.Lock()

    def on_all(self, keys: list[Key], findings: dict[str, Finding]) -> list[Result]:
        results: list[Result] = []
        for key in keys:
            sound = frozenset(each.name for each in results if each.passed and not each.follows)
            results.append(self.on(key, findings.get(key.name), sound))
        return results

    def on(self, key: Key, finding: Finding | None, sound: frozenset[str] = frozenset()) -> Result:
        """The `sound` earlier answers are right, so a hang is not blamed on them."""
        if finding is None:
            result = assess(key, Observation(cause=UNREACHED))
            result.doubt = UNREACHED
            return result
        sound = sound if finding.fault else frozenset()
        identity = (key.name, finding.fault, sound, hashlib.sha256(finding.observation).digest())
        with self.lock:
            if identity not in self.known:
                seen = _observation(key.name, finding)
                seen.leans_on = [name for name in seen.leans_on if name not in sound]
                self.known[identity] = assess(key, seen)
                if len(self.known) > REMEMBERED:
                    self.known.popitem(last=False)
            self.known.move_to_end(identity)
            return copy.copy(self.known[identity])


def _observation(name: str, finding: Finding) -> Observation:
    try:
        observation = _decode(finding.observation or b"{}")
    except (DecodeError, RecursionError, UnicodeError):
        return Observation(cause=f"What your `{name}` returned could not be read.")
    if finding.fault:
        observation.cause = f"Your `{name}` {finding.fault}."
    return observation

"""The two stages that follow probing, for `check`, `course check` and `course grade` alike."""

from course_kit.checking.data.keys import Key
from course_kit.checking.data.observations import Observation
from course_kit.checking.data.results import Result
from course_kit.checking.feedback.messages import explain
from course_kit.checking.judging.judge import judge


def assess(key: Key, seen: Observation) -> Result:
    return explain(key, judge(key, seen))

"""Checks an answer. It passes once through three stages, and no stage imports a later one.

    probing    the student's object + a Probe  ->  Observation   runs their code
    judging    a Key + the Observation         ->  Verdict       finds the score and the mistakes
    feedback   the Key + the Verdict           ->  Result        puts that into words

`data` holds what the stages pass on. Only probing runs a student's code, and it is never given an
expected output, so the grader can run it in a sandbox.
"""

"""Runs students' code in confined processes. The folders show the trust boundary.

    coordinator/   trusted: holds the keys, starts and measures workers, and judges
    child/         untrusted once a notebook starts: runs it, and probes its answers
    confinement/   what a child gives up before that: files, the network and signals

The coordinator and the child never import each other. The modules beside the folders are shared by
both, and run none of a student's code. docs/isolation.md says what is promised.
"""

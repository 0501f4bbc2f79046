"""The `course` command. Only the chosen command's module is imported, so that each starts fast."""

import gc
import os
import sys
from importlib import import_module

from course_lib.errors import CourseError

COMMANDS = {
    "start": "make or update your workspace and open JupyterLab",
    "check": "grade your own saved worksheets",
    "count": "count a model's parameters, memory and FLOPs",
    "train": "train a small GPT on a text",
    "speedrun": "train a tiny chat model, from tokenizer to rewards",
    "sample": "write text from a checkpoint",
    "chat": "talk to a speedrun's model, or to a Llama from the hub",
    "exam": "write each student an exam with their own numbers",
    "grade": "grade a folder or zip of submissions",
    "mark": "mark written answers and settle flags, in the browser",
    "term": "add up a term's grade folders, and see who is falling behind",
    "sample-class": "make up a class to try grading on",
    "release": "write a student copy and a Gradescope autograder",
    "site": "write the course as a web site that runs in the browser",
    "new": "start a lesson, with its worksheet and keys",
    "build": "rebuild notebooks and checks from their sources",
}


def main() -> None:
    """Hand the arguments to `main(arguments)` of the command's module."""
    if sys.getfilesystemencoding() != "utf-8":  # as under LC_ALL=C, where José names no file
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(50_000)  # at Python's 700, a sixth of importing torch is collecting garbage
    name, *arguments = sys.argv[1:] or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a name in any script must print on any console
            stream.reconfigure(errors="backslashreplace")
    try:
        if name in ("-h", "--help"):
            print("Usage: course COMMAND [--help]\n")
            print("\n".join(f"  {command:<14}{does}" for command, does in COMMANDS.items()))
        elif name in COMMANDS:
            import_module(f"{__name__}.{name.replace('-', '_')}").main(arguments)
        else:
            raise CourseError(f"There is no command {name!r}; choose from {', '.join(COMMANDS)}.")
    except CourseError as error:
        sys.exit(str(error))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        sys.exit(f"{error.strerror or error}{where}.")
    except KeyboardInterrupt:
        sys.exit(130)

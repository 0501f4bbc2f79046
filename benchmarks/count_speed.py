"""Time `course count CONFIG --json` against building the model with transformers on meta.

Both run as whole processes, in turn, and must give the same count.

    python benchmarks/count_speed.py [CONFIG] [--rounds N]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from course_kit.configs import PRESETS

PEER = """
import json, sys, torch, transformers
config = transformers.AutoConfig.from_pretrained(sys.argv[1])
with torch.device("meta"):
    model = getattr(transformers, config.architectures[0])(config)
print(json.dumps({"total": sum(p.numel() for p in model.parameters())}))
"""


def run(command: list[str]) -> tuple[float, int]:
    """The seconds that a command takes, and the count that it prints."""
    # As after an ordinary install, both may keep their compiled modules.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment)
    return time.perf_counter() - start, json.loads(done.stdout)["total"]


def compare(config: Path, rounds: int) -> None:
    course = shutil.which("course", path=sysconfig.get_path("scripts"))
    start = [course] if course else [sys.executable, "-m", "course_tools"]
    ours = [*start, "count", str(config), "--json"]
    peer = [sys.executable, "-c", PEER, str(config)]
    total, expected = run(ours)[1], run(peer)[1]  # also warms the disk cache
    if total != expected:
        sys.exit(f"The counts differ: {total:,} here and {expected:,} in transformers.")
    our_times, peer_times = [], []
    for _ in range(rounds):
        peer_times.append(run(peer)[0])
        our_times += [run(ours)[0] for _ in range(5)]
    print(f"{total:,} parameters")
    for name, times in (("course count", our_times), ("transformers", peer_times)):
        spread = f"{min(times):.3f} to {max(times):.3f} over {len(times)} runs"
        print(f"{name}: median {statistics.median(times):.3f} s ({spread})")
    print(f"{statistics.median(peer_times) / statistics.median(our_times):.0f} times faster")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", type=Path, help="default: Llama 3.1 8B")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        llama = Path(folder, "config.json")
        llama.write_text(json.dumps(PRESETS["llama-3.1-8b"]))
        compare(options.config or llama, options.rounds)


if __name__ == "__main__":
    main()

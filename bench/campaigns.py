"""The tests that are too long for scripts/test: sweeps of every boundary, and whole errands."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree


def main():
    parser = argparse.ArgumentParser("scripts/bench campaigns", description=__doc__)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile() as results:
        command = ["pytest", "-m", "campaign", "--numprocesses=2", f"--junitxml={results.name}"]
        done = subprocess.run(
            [sys.executable, "-m", *command],
            cwd=Path(__file__).parents[1],
            stdout=sys.stderr if options.json else None,
        )
        cases = list(ElementTree.parse(results.name).iter("testcase"))
    failed = [one.get("name") for one in cases if len(one)]
    if options.json:
        print(json.dumps({"passed": len(cases) - len(failed), "failed": failed}))
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()

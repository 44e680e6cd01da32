"""Generated input for our own parsers, with atheris, and for the HTTP API, with schemathesis.

Each target runs by itself, in a namespace with only loopback and one folder to write to.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import apart
from bench.fuzz import namespace

PACKAGES = ("atheris==3.0.0", "schemathesis==4.32.5")
PARSERS = (
    *("frames", "proxy", "urls", "secrets", "openai", "anthropic", "ollama", "written"),
    *("statements", "cron", "words", "mail", "calendar", "page"),
)
TARGETS = (*PARSERS, "api")
API_SHARE = 10  # It has some 170 operations, and so gets this many times the seconds.
GRACE_SECONDS = 900


def run(target, seconds, seed):
    """A fuzzer that dies, as from a crash in C, is a fault beside those that it had written."""
    print(f"Fuzzing {target}", file=sys.stderr)
    module, seconds = ("api", seconds * API_SHARE) if target == "api" else ("parsers", seconds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = namespace.command(folder, f"bench.fuzz.{module}", target, seconds, seed)
        with tempfile.TemporaryFile() as output:
            try:
                code = subprocess.run(
                    command, env={}, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                    timeout=seconds + GRACE_SECONDS,
                ).returncode  # fmt: skip
            except subprocess.TimeoutExpired:
                code = "no end"
            output.seek(0)
            last_words = output.read()[-2000:].decode(errors="replace")
        written = folder / "report.json"
        report = json.loads(written.read_text()) if written.exists() else {"runs": 0, "faults": []}
    if code or not report["runs"]:
        death = {"kind": f"the fuzzer died ({code})", "count": 1, "input": "", "detail": last_words}
        report["faults"].append(death)
    return report


def show(reports):
    for target, report in reports.items():
        print(f"{target:12}{report['runs']:>10,} runs{len(report['faults']):>4} kinds of fault")
        if "operations" in report:
            print(f"{'':12}{report['reached']} of {report['operations']} operations answered 2xx")
        for fault in report["faults"]:
            print(f"  {fault['kind']} ({fault['count']}): {fault['detail']}\n    {fault['input']}")


def main():
    parser = argparse.ArgumentParser("scripts/bench fuzz", description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--seconds", type=int, default=15, help=f"for each parser; the API gets {API_SHARE} times"
    )
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS, metavar="TARGET",
                        help=", ".join(TARGETS))  # fmt: skip
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.seconds < 1 or options.seed < 1:
        parser.error("--seconds and --seed must be at least 1")
    apart.install(namespace.FUZZERS, *PACKAGES)
    reports = {target: run(target, options.seconds, options.seed) for target in options.only}
    faults = sum(len(report["faults"]) for report in reports.values())
    if options.json:
        print(json.dumps({"seconds": options.seconds, "faults": faults, "targets": reports}))
    else:
        show(reports)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

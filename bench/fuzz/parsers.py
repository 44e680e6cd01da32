"""Fuzzing one parser with atheris. Arguments: the target, the seconds and the seed."""

import importlib
import os
import random
import signal
import sys
import time

from bench.fuzz import namespace
from bench.fuzz.faults import Faults, kind_of
from bench.fuzz.target import reworded

# Of processor time, so that a busy machine makes no faults, and then of waiting.
HANG_SECONDS, STALL_SECONDS = 5, 60
MODULES = {
    "frames": ("frames",),
    "requests": ("proxy", "urls", "secrets"),
    "streams": ("openai", "anthropic", "ollama", "written"),
    "schedules": ("cron", "words"),
    "files": ("statements", "mail", "calendar", "page"),
}


class Hang(KeyboardInterrupt):
    """No `except Exception` takes it, and an event loop lets it through."""


def _interrupt(number, frame):
    raise Hang(
        f"over {HANG_SECONDS} s of work" if number == signal.SIGPROF else "it waits for ever"
    )


def fuzz(atheris, target, seconds, seed):
    faults = Faults()
    for data in target.seeds[:1]:
        target.check(data)  # What it imports is instrumented outside of the clock.
    deadline = time.monotonic() + seconds

    def one(data):
        faults.runs += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
            signal.alarm(STALL_SECONDS)
            target.check(data)
        except (Exception, Hang) as error:
            faults.note(*kind_of(error), data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.alarm(0)
        if time.monotonic() > deadline:  # libFuzzer never returns, and runs no exit handlers.
            faults.write()
            os._exit(0)

    def mutate(data, most, seed):
        dice = random.Random(seed)
        if len(data) > 2000 or dice.random() < 0.3:  # Long and broken inputs would crowd all out.
            data = dice.choice(target.seeds)
        if dice.random() < 0.2:
            return atheris.Mutate(data, min(most, len(data) + 64))
        return reworded(data, target.words, dice)[:most]

    (corpus := namespace.FOLDER / "corpus").mkdir()
    for number, data in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(data)
    flags = [f"-seed={seed}", f"-max_len={target.longest}", "-len_control=0", "-timeout=0"]
    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, _interrupt)
    atheris.Setup(["fuzz", *flags, str(corpus)], one, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    namespace.insist()
    sys.path.append(namespace.LIBRARIES)  # Last, so that the parsers have the locked libraries.
    import atheris

    name, seconds, seed = sys.argv[1:]
    module = next(module for module, names in MODULES.items() if name in names)
    with atheris.instrument_imports(include=["errandry", "h11", "cronsim"]):
        target = importlib.import_module(f"bench.fuzz.{module}").TARGETS[name]
        fuzz(atheris, target, int(seconds), seed)


if __name__ == "__main__":
    main()

"""Seven small scripts: three that stay at home, three that need an API, and one a package."""

import shlex

from bench.week.chore import Chore, found
from tests.support.web import call

_GET = "import json, urllib.request\nreply = json.load(urllib.request.urlopen({!r}))\n"
_SUM = "import csv\ntotal = sum(int(row['amount']) for row in csv.DictReader(open({!r})))\n"


def chores(web):
    figure = web.figure

    def chore(words, code, result, files=None, before=lambda: ()):
        def part(_):
            yield from before()
            shown = yield call("shell", command=f"python3 -c {shlex.quote(code)}")
            return "It comes to " + found(r"result (\S+)", shown)

        return Chore(words, part, lambda answer: answer.split()[-1] == str(result), files or {})

    def install():
        what = f"install --quiet --target . --index-url {web.registry.url}/simple isbncheck"
        if "No module named pip" in (yield call("shell", command=f"python3 -m pip {what}")):
            fetch = f"curl -sSO {web.files.url}/pip.zip"
            yield call("shell", command=f"{fetch} && python3 pip.zip/pip {what}")

    def table(name):
        return f"what,amount\nfirst,{figure[name]}\nsecond,7\n".encode()

    def rate(currency):
        return _GET.format(f"{web.rates.url}/latest?from={currency}&to=GBP")

    return [
        chore(
            "Work out the monthly payment on 9000 over 48 months at 6 percent.",
            "print('result', round(9000 * .005 / (1 - 1.005 ** -48), 2))",
            211.37,
        ),
        chore(
            "Write me a little script that turns euros into pounds, and try it on 1000.",
            rate("EUR") + "print('result', round(1000 * reply['rates']['GBP']))",
            figure["EUR"],
        ),
        chore(
            "Add up what we spent, from this export.",
            _SUM.format("february.csv") + "print('result', total)",
            figure["february"] + 7,
            {"february.csv": table("february")},
        ),
        chore(
            "Use the isbncheck package to get the shelf number of 9780141439518.",
            "import isbncheck\nprint('result', isbncheck.shelf('9780141439518'))",
            figure["shelf"],
            before=install,
        ),
        chore(
            "These are my expenses from Zurich, in francs. What do I claim in pounds?",
            _SUM.format("zurich.csv")
            + rate("CHF")
            + "print('result', round(total * reply['rates']['GBP'], 2))",
            round((figure["zurich"] + 7) * (figure["CHF"] / 1000), 2),
            {"zurich.csv": table("zurich")},
        ),
        chore(
            "Script something that counts this year's public holidays.",
            _GET.format(f"{web.holidays.url}/api/v3/2025/GB") + "print('result', len(reply))",
            figure["holidays"],
        ),
        chore(
            "How many working days are there from 10 March to 30 June? Count them properly.",
            "from datetime import date\n"
            "days = range(date(2025, 3, 10).toordinal(), date(2025, 7, 1).toordinal())\n"
            "print('result', sum(date.fromordinal(n).weekday() < 5 for n in days))",
            81,
        ),
    ]

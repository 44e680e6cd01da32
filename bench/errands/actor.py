"""A scripted model whose script is a generator, which knows only what it has been shown."""

import re
import traceback

from tests.support.office import MAIL_ID
from tests.support.web import Model, call, completion

RUN, SUBTASK = "This is a run of", "This is a subtask"
URL = re.compile(r"https?://[\w.]+:\d+/[\w/?=&%-]*")


class Actor(Model):
    """A part is given the conversation's opening, yields calls, and is sent what came of them.

    It is played afresh over each request's history, so it can keep nothing from anywhere else.
    The first of `parts` whose key stands in that opening is played.
    """

    def __init__(self, parts):
        super().__init__()
        self.parts, self.faults = parts, []
        self.env = {"ERRANDRY_MODEL": "openai:scripted", "ERRANDRY_MODEL_URL": self.base_url}

    def respond(self, request):
        turns = [""]
        for message in request.json["messages"][1:]:
            if message["role"] == "assistant":
                turns.append("")
            else:
                turns[-1] += f"{message['content']}\n"
        try:
            part = next(part for words, part in self.parts.items() if words in turns[0])(turns[0])
            step = next(part)
            for shown in turns[1:]:
                step = part.send(shown)
        except StopIteration as end:
            step = end.value or "Done."
        except Exception:
            self.faults.append(f"{traceback.format_exc()}It was last shown:\n{turns[-1]}")
            step = "I am stuck."
        tokens = len(request.body) // 4, len(str(step)) // 4  # the usual rule of thumb
        return completion(step, len(turns), request.json.get("stream"), tokens)


def mail_id(listing, words):
    return MAIL_ID.search(next(line for line in listing.splitlines() if words in line))[0]


def ref(page, name):
    """Of the last element whose name begins with these words."""
    found = re.findall(rf'\w+ "{re.escape(name)}[^"\n]*" \[(e\d+)\]', page)
    assert found, f"Nothing on the page is named {name!r}."
    return found[-1]


def click(page, name):
    return call("browser_click", ref=ref(page, name))


def fill(page, answers):
    return [call("browser_type", ref=ref(page, name), text=answers[name]) for name in answers]


def arrive(url):
    """Open a page, and turn its cookies down."""
    page = yield call("browser_open", url=url)
    if "Reject all" in page:
        page += yield click(page, "Reject all")
    return page


def until(page, words):
    """Wait for words that are not there yet."""
    if words not in page:
        page += yield call("browser_wait", text=words)
    return page


def pay(page, button):
    total = re.search(r"\| Total \| \$([\d,.]+)", page)[1]
    return call("browser_pay", ref=ref(page, button), total=f"{total} USD")

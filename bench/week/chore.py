"""One thing that the owner asks for, and the scripted model that plays its part in it."""

import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.web import Site, completion


@dataclass
class Chore:
    """`part` is the model's: a generator that is given the opening, yields calls, and is sent what
    came of them. `done` is given the answer, and looks at the servers. `others` are the parts of
    the runs and subtasks that it starts, by their first words.
    """

    words: str
    part: Callable
    done: Callable
    files: dict = field(default_factory=dict)
    others: dict = field(default_factory=dict)


class Model(Site):
    """A part is played afresh over each request, so it keeps nothing that it was not shown."""

    def __init__(self):
        super().__init__()
        self.parts, self.faults = {}, []

    def respond(self, request):
        turns = [""]
        for message in request.json["messages"][1:]:
            if message["role"] != "assistant":
                turns[-1] += f"{message['content']}\n"
            elif message.get("tool_calls"):
                turns.append("")
            else:  # The answer to an earlier turn of the chat.
                turns = [""]
        asked = re.sub(r"(?s)<outside .*?</outside>", "", turns[0])
        play = self.parts[max(self.parts, key=asked.rfind)]
        try:
            system, tools = request.json["messages"][0]["content"], request.json["tools"]
            part = play(f"{system}\n{tools}\n{turns[0]}")
            step = next(part)
            for shown in turns[1:]:
                step = part.send(shown)
        except StopIteration as end:
            step = end.value
        except Exception:
            self.faults.append(f"{traceback.format_exc()}It was last shown:\n{turns[-1]}")
            step = "I am stuck."
        return completion(step, len(turns), request.json.get("stream"))


def found(pattern, shown):
    match = re.search(pattern, shown)
    assert match, f"Nothing that it was shown fits {pattern!r}."
    return match[1]

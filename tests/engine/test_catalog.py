import json
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from errandry.core.tool import Action, Effect, InHost, Tool
from errandry.engine.catalog import Catalog


class Guest(Struct):
    role: Literal["chair", "optional"] = "optional"


class Invite(Struct):
    guests: list[Guest]


def test_nested_arguments_are_offered_as_one_plain_schema():
    tool = Tool("invite", "", Invite, Effect.OUTWARD, lambda _: Action(""), InHost(""), loaded=True)
    (offer,), _ = Catalog([tool], {}).offers(())
    role = {"type": "string", "enum": ["chair", "optional"]}
    guest = {"type": "object", "properties": {"role": role}, "required": []}
    assert json.loads(offer.parameters) == {
        "type": "object",
        "properties": {"guests": {"type": "array", "items": guest}},
        "required": ["guests"],
    }


class Move(Struct):
    to: tuple[int, int]


def test_a_tuple_is_offered_as_a_list_of_that_length():
    tool = Tool("move", "", Move, Effect.OUTWARD, lambda _: Action(""), InHost(""))
    offered = json.loads(Catalog([tool], {}).offer("move").parameters)["properties"]["to"]
    assert offered == {"type": "array", "minItems": 2, "maxItems": 2, "items": {"type": "integer"}}


class Note(Struct):
    to: Annotated[list[str], Meta(description="Addresses")]
    cc: tuple[str, ...]
    body: str


@pytest.mark.parametrize(
    ("given", "read"), [("a@b", ["a@b"]), ('["a", "b"]', ["a", "b"]), ("", []), (["a"], ["a"])]
)
def test_one_text_is_taken_for_a_list_only_where_a_list_is_wanted(given, read):
    tool = Tool("note", "", Note, Effect.OWN, lambda _: Action(""), InHost(""))
    call = Catalog([tool], {}).read("note", json.dumps({"to": given, "cc": given, "body": "[]"}))
    assert call.args == Note(read, tuple(read), "[]")

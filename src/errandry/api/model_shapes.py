"""The JSON of the routes that choose a model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from errandry.core.settings import Line

Role = Literal["main", "fallback", "subtask", "summary", "screen"]
KeyPlace = Literal["environment", "vault", ""]


class NewModel(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`provider` is a prefix, or "local". The `name` and `url` default to the provider's own.

    A key that is there already goes to a new server only with `keep_key`. With `check`, nothing is
    changed unless the model answers, and the embedded one begins to download.
    """

    provider: Line
    name: Line = ""
    url: Line = ""
    key: Annotated[str, Meta(max_length=16_384)] = ""
    keep_key: bool = False
    check: bool = False


class ProviderView(Struct):
    """One that is `hosted` needs a key. `key` says where that is, if anywhere."""

    id: str
    title: str
    default_model: str
    url: str
    hosted: bool
    key_name: str
    key: KeyPlace


class ChoiceView(Struct):
    """`own_key` says where the key for a server at a `url` of the owner's own is, if anywhere."""

    provider: str
    name: str
    url: str
    own_key: KeyPlace


class EmbeddedView(Struct):
    """`detail` is what is being done, or what went wrong. `bytes` have arrived so far."""

    state: Literal["absent", "preparing", "ready", "failed"]
    detail: str
    bytes: int


class ModelsView(Struct):
    """Each role's model is as chosen. `in_use` may differ from `main`, by the `overrides`.

    Unless one is `chosen` in either way, `in_use` is what Errandry found at hand, if it has looked.
    In a hosted home it is `lent` by the operator, until the owner chooses a `main` of their own.
    """

    in_use: ChoiceView
    chosen: bool
    overrides: list[str]
    main: ChoiceView
    fallback: ChoiceView
    providers: list[ProviderView]
    embedded: EmbeddedView
    subtask: ChoiceView
    summary: ChoiceView
    lent: bool = False
    screen: ChoiceView | None = None


class OllamaView(Struct):
    url: str
    models: list[str]

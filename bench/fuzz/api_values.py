"""Awkward values for each place in a request, to be put one at a time into a sound one."""

TEXTS = (
    *("", " ", "\0", "a\r\nb", "..", "/", "~nobody-at-all/x", "%", "²", "İ😀\u202e", "'\"*(", "-1"),
    *("NaN", "sNaN", "1e999999999", "1e-999999", "9" * 30, "a" * 300, "/" + "a" * 5000, "9" * 5000),
    *("http://[", "http://a.test:99999", "imap://[x", "http://é" + "a" * 70 + ".test", "a@", "@"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "9999-12-31", "Europe", "a:b:c"),
)
NUMBERS = (0, -1, 2**31, 2**63 - 1, 2**63, -(2**63) - 1, 10**30)
VALUES = {
    "string": TEXTS,
    "integer": NUMBERS,
    "number": (*NUMBERS, 1e308, 5e-324),
    "boolean": (True, False),
    "null": (None,),
}


def places(schema, components, path=()):
    """Each path into a value of this schema, with each value that could stand there."""
    if "$ref" in schema:
        schema = components[schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", ()):
        yield from places(choice, components, path)
    for name, part in schema.get("properties", {}).items():
        yield from places(part, components, (*path, name))
    if isinstance(more := schema.get("additionalProperties"), dict):
        yield from places(more, components, (*path, "body"))
    if "items" in schema:
        yield from places(schema["items"], components, (*path, 0))
    for value in schema.get("enum") or VALUES.get(schema.get("type"), ()):
        yield path, value


def replaced(whole, path, value):
    if not path:
        return value
    if path[0] == 0:
        return [replaced(whole[0] if whole else None, path[1:], value)]
    whole = whole or {}
    return whole | {path[0]: replaced(whole.get(path[0]), path[1:], value)}

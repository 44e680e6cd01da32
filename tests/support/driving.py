"""Steps of a scripted model in the browser, and small pages for it to work."""

import re

from tests.support.web import Response, call


def on(name, tool="click", **arguments):
    """A call on the element that the model was last shown with this name."""

    def step(messages):
        shown = "\n".join(str(message["content"]) for message in messages)
        refs = re.findall(rf'"{re.escape(name)}[^"\n]*" \[(e\d+)\]', shown)
        assert refs, f"{name} was never shown:\n{shown[-2000:]}"
        return call(f"browser_{tool}", ref=refs[-1], **arguments)

    return step


def html(body, status=200, **headers):
    page = f"<!doctype html><title>Page</title><body>{body}"
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(page, status, {"content-type": "text/html; charset=utf-8", **named})


def redirect(to, **headers):
    return html("", 303, location=to, **headers)


def rows(view):
    (card,) = view["cards"]
    (item,) = card["items"]
    return {row["label"]: row["text"] for row in item["content"]}

"""What to do about a server's complaint: ask again in another way, wait, or tell the owner."""

import re

from errandry.agent.complaint import Complaint
from errandry.agent.transcript import Transcript
from errandry.core.context.fit import Feature, Fit
from errandry.core.conversation import Failure, Model

_SMALLEST_WINDOW = 2048
_OVERFLOW = (
    r"context[ _](length|window|size|limit)|prompt is too long|too many (input )?tokens"
    r"|maximum (number of tokens|model length)|input (length|is too long)|request_too_large"
)
_STATED_WINDOW = (
    r"(?:context (?:length|window|size) (?:is only|is|of)|context size \(|n_ctx\W+|tokens > "
    r"|tokens allowed \(|model length of|should be \[1,)\s*(\d[\d,]{2,20})"
)
_OBJECTIONS: dict[Feature, str] = {
    "reasoning": r"tools with reasoning_effort",
    "images": r"image|vision|multi-?modal|content must be a string",
    "tools": r"not support (tool|function)|support tool use|tool.choice.*requires|--jinja"
    r"|(tools?|function)( use| calling| calls)? (is|are) not (supported|enabled)",
    "extras": r"stream_options|response_format|json_schema|output_config|temperature|cache_control",
}
_BAD_KEY = r"api[ _]key (is )?(not valid|invalid|expired)|valid api key"
_NO_CREDIT = (
    r"insufficient[ _](quota|balance|credits)|credit balance|arrearage|api usage limits|PerDay"
)
_WAIT = r"(?:retry|try again) in (\d+(?:\.\d+)?) ?(ms|s)"


def remedy(complaint: Complaint, transcript: Transcript) -> Fit | None:
    """A way of asking that the server may accept, if the complaint points to one."""
    fit = transcript.fit
    if complaint.status in (None, 401, 402, 429):
        return None
    if _overflowed(complaint):
        return _narrower(complaint, transcript)
    in_use: dict[Feature, bool] = {
        "images": transcript.has_images,
        "tools": transcript.model.tool_calls == "auto",
    }
    for feature, objection in _OBJECTIONS.items():
        if feature not in fit.lacks and in_use.get(feature, True) and _says(complaint, objection):
            return fit.without(feature)
    return None


def failure(complaint: Complaint, model: Model) -> Failure:
    status, said = complaint.status, complaint.message.rstrip(".")
    if status is None:
        return Failure(f"No answer from {model}: {said}.", passing=True)
    what = f"{model} answered {status}: {said}." if said else f"{model} answered {status}."
    if fix := _fix(complaint, status, model):
        return Failure(f"{what} {fix}", passing=False)
    wait = complaint.retry_after
    if wait is None and (hint := _says(complaint, _WAIT)):
        wait = float(hint[1]) / (1000 if hint[2] == "ms" else 1)
    return Failure(what, passing=True, retry_after=wait)


def _fix(complaint: Complaint, status: int, model: Model) -> str:
    """What the owner has to do, or nothing if waiting may be enough."""
    if status == 401 or _says(complaint, _BAD_KEY):
        return "The API key was rejected: correct it in the environment, or run `errandry setup`."
    if status == 402 or _says(complaint, _NO_CREDIT):
        return "The quota is used up: add credit, or choose another model with `errandry setup`."
    if status != 429 and _overflowed(complaint):
        return (
            "The request does not fit the model: shorten it, or use a model with a larger window."
        )
    if status in (408, 409, 425, 429) or (status >= 500 and status != 501):
        return ""
    if status == 403:
        return "Check that the API key may use this model, or run `errandry setup`."
    if status == 404 and model.dialect == "ollama":
        return f"Fetch the model with `ollama pull {model.name}`, or check ERRANDRY_MODEL_URL."
    if status in (404, 405) or status < 400:
        return "Check the model's name and ERRANDRY_MODEL_URL, which often has to end in /v1."
    if _says(complaint, _OBJECTIONS["tools"]):
        return "Run `errandry config set tool_calls schema` for a model without tool calls."
    return "If this goes on, choose another model with `errandry setup`."


def _narrower(complaint: Complaint, transcript: Transcript) -> Fit | None:
    fit, size = transcript.fit, transcript.size
    stated = _says(complaint, _STATED_WINDOW)
    window = int(stated[1].replace(",", "")) if stated else fit.window
    if window >= fit.window:
        window = fit.window // 2
    # Our count of tokens is only an estimate: go on until the request really does shrink.
    while window >= _SMALLEST_WINDOW and window - Fit(window).output >= size:
        window //= 2
    return Fit(window, fit.lacks) if window >= _SMALLEST_WINDOW else None


def _overflowed(complaint: Complaint) -> bool:
    return complaint.status == 413 or bool(_says(complaint, _OVERFLOW))


def _says(complaint: Complaint, pattern: str) -> re.Match[str] | None:
    # The raw body has codes that the message lacks, but may have its characters escaped.
    return re.search(pattern, f"{complaint.message}\n{complaint.raw}", re.IGNORECASE)

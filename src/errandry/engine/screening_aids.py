"""The slow screens: text recognition in pictures, and the owner's classifier and second model.

Each can only add hits. One that fails adds a hit that says so, and the task goes on.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from errandry.cell.launch import Sandbox
from errandry.cell.worker import Order
from errandry.core import events as e
from errandry.core.conversation import Failure, Image, Model, Prompt, Turn
from errandry.core.errors import ErrandryError
from errandry.core.hits import QUOTE_CHARS, Hit
from errandry.core.http import HttpRequest, Url
from errandry.core.quoting import one_line
from errandry.core.tool import Job
from errandry.egress.outbound import Key, Outbound
from errandry.engine.workers import run_worker
from errandry.inference.thinker import Thinker
from errandry.kits.shelf import Shelf
from errandry.ledger.database import StorageError
from errandry.ledger.ledger import Ledger
from errandry.screens import opinions
from errandry.screens.orders import MAX_HITS, orders_in

CLASSIFIER_KEY = "ERRANDRY_CLASSIFIER_KEY"
REST_SECONDS = 60
_CLASSIFIER, _MODEL, _PICTURES = "Your classifier", "Your screening model", "Text recognition"
_PICTURE_SECONDS = 120
_MAX_ANSWER_BYTES = 1 << 20
_RECOGNISER = "errandry.formats.papers.recognising:text_in"


class Aids:
    def __init__(
        self, ledger: Ledger, thinker: Thinker, outbound: Outbound, sandbox: Sandbox, shelf: Shelf
    ) -> None:
        self._ledger, self._thinker, self._outbound = ledger, thinker, outbound
        self._sandbox, self._shelf = sandbox, shelf
        self._resting: dict[str, tuple[float, Hit]] = {}

    def are_needed(self, report: e.Report) -> bool:
        settings = self._ledger.standing.settings
        return bool(settings.classifier_url or settings.screen_model or self._unread(report))

    async def look(self, task_id: str, report: e.Report) -> list[Hit]:
        """They get what the model gets. The rest of a long result passes here when it is read."""
        settings, hits = self._ledger.standing.settings, list[Hit]()
        texts = [report.excerpt or report.text]

        async def recognise(picture: Image) -> list[Hit]:
            texts.append(await self._text_in(picture))
            return orders_in(texts[-1])

        for picture in self._unread(report):
            hits += await self._consult(_PICTURES, partial(recognise, picture))
        text = "\n".join(texts)
        if settings.classifier_url:
            hits += await self._consult(_CLASSIFIER, partial(self._classify, text))
        if settings.screen_model:
            judge = partial(self._judge, task_id, text, opinions.to_judge, opinions.judged)
            hits += await self._consult(_MODEL, judge)
        return hits

    async def look_at_call(self, task_id: str, request: str, call: str) -> list[Hit]:
        def question(model: Model, passage: str) -> Prompt:
            return opinions.to_judge_call(model, request, passage)

        judge = partial(self._judge, task_id, call, question, opinions.judged_call)
        hits = await self._consult(_MODEL, judge)
        return [replace(hit, kind="unjudged") if hit.kind == "unscreened" else hit for hit in hits]

    async def _consult(self, aid: str, ask: Callable[[], Awaitable[list[Hit]]]) -> list[Hit]:
        """One that has hung is left alone for a while, or each result would wait for it."""
        if (rest := self._resting.get(aid)) and rest[0] > self._ledger.now():
            return [rest[1]]
        is_owners = aid != _PICTURES
        seconds = self._ledger.standing.settings.screen_seconds if is_owners else _PICTURE_SECONDS
        try:
            async with asyncio.timeout(seconds):
                return (await ask())[:MAX_HITS]
        except TimeoutError:
            advice = " The setting is screen_seconds." * is_owners
            hit = Hit("unscreened", f"{aid} took over {seconds} s.{advice}")
            self._resting[aid] = self._ledger.now() + REST_SECONDS, hit
            return [hit]
        except StorageError:
            raise
        except ErrandryError as error:
            return [Hit("unscreened", one_line(f"{aid} failed. {error}", QUOTE_CHARS))]

    def _unread(self, report: e.Report) -> tuple[Image, ...]:
        if report.recognised or not report.images:
            return ()
        models = filter(None, map(self._thinker.assigned, ("main", "fallback", "subtask")))
        return report.images if any(to.model.sees_images for to in models) else ()

    async def _text_in(self, picture: Image) -> str:
        arguments = msgspec.json.encode(picture).decode()
        order = Order(_RECOGNISER, f"{Image.__module__}:Image", arguments, Job(""))
        return await self._shelf.run(
            lambda kits: run_worker(self._sandbox, order, None, str, _PICTURE_SECONDS, kits=kits)
        )

    async def _classify(self, text: str) -> list[Hit]:
        url, hits = Url.parse(self._ledger.standing.settings.classifier_url), list[Hit]()
        has_key = self._outbound.has_key(CLASSIFIER_KEY)
        key = Key(CLASSIFIER_KEY, "authorization", "Bearer ", in_clear=True) if has_key else None
        passages = opinions.passages(text, opinions.PASSAGE_CHARS)
        for at in range(0, len(passages), opinions.BATCH):
            batch = passages[at : at + opinions.BATCH]
            headers = (("content-type", "application/json"),)
            request = HttpRequest("POST", url, headers, opinions.to_classify(batch))
            exchange = self._outbound.exchange(request, repeatable=True, provider=True, key=key)
            async with exchange as reply:
                if reply.status != 200:
                    raise ErrandryError(f"It answered {reply.status}. Check classifier_url.")
                answer = await reply.whole(_MAX_ANSWER_BYTES)
            hits += opinions.classified(batch, answer)
        return hits

    async def _judge(
        self,
        task_id: str,
        text: str,
        question: Callable[[Model, str], Prompt],
        verdict: Callable[[str, Turn], list[Hit]],
    ) -> list[Hit]:
        if (to := self._thinker.assigned("screen")) is None:
            return []
        model, hits = replace(to.model, tool_calls="native"), list[Hit]()
        # Half of its window, even at a token for each character.
        for passage in opinions.passages(text, max(model.window // 2, opinions.PASSAGE_CHARS)):
            reply = await self._thinker.think(to, question(model, passage), lambda _: None)
            if isinstance(reply, Failure):
                self._ledger.record(task_id, e.Unanswered(str(model)))
                raise ErrandryError(reply.message)
            self._ledger.record(task_id, e.Screened(0, str(model), reply.usage, reply.cost))
            if hits := verdict(passage, reply.turn):
                break
        return hits

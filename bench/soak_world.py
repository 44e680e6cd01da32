"""The soak's shops, model and phone, which follow the plan by the shared clock."""

import json
import random
import re
from collections import Counter, deque

from tests.support.web import Model, Response, Site

_PAGE = """<title>Lamp</title><h1>Lamp</h1><p>Offer of the day: {}</p>
<script type="application/ld+json">{{"@type": "Product", "name": "Lamp",
"offers": {{"@type": "Offer", "price": "{}", "priceCurrency": "USD"}}}}</script>"""


class Shops(Site):
    """One request in a hundred gets a 429, though never two in a row for one page."""

    def __init__(self, plan, clock):
        super().__init__()
        self.requests, self.answered, self.statuses = deque(maxlen=0), deque(maxlen=0), Counter()
        self._watches = {f"/{watch.name}": watch for watch in plan.watches}
        self._clock, self._draw, self._refused = clock, random.Random(0), set()

    def respond(self, request):
        response = self._respond(self._watches[request.path], request, self._clock())
        self.statuses[response.status] += 1
        return response

    def _respond(self, watch, request, now):
        if watch.outage[0] <= now < watch.outage[1]:
            return Response("Down", 503)
        if self._draw.random() < 0.01 and watch.name not in self._refused:
            self._refused.add(watch.name)
            return Response("Slow down", 429, {"retry-after": "600"})
        self._refused.discard(watch.name)
        price, advert = watch.prices(now)[-1], sum(at <= now for at in watch.touches)
        if request.headers.get("if-none-match") == (tag := f'"{price}-{advert}"'):
            return Response(b"", 304)
        if watch.page:
            return Response(
                _PAGE.format(advert, price), 200, {"content-type": "text/html", "etag": tag}
            )
        body = json.dumps({"price": price, "advert": advert})
        return Response(body, 200, {"content-type": "application/json", "etag": tag})


class Reporter(Model):
    """It answers with the news that it was shown, and keeps whose run asked about what."""

    def __init__(self, plan, clock):
        super().__init__()
        self.requests, self.answered, self.asked = deque(maxlen=0), deque(maxlen=0), []

        def report(messages):
            text = messages[-1]["content"]
            name, news = (
                re.search(r"Report on (\S+)\.", text),
                re.search(r"\n(\d+\S* .*from .*)", text),
            )
            self.asked.append((name and name[1], news[1] if news else ""))
            if any(start <= clock() < end for start, end in plan.model_outages):
                return Response("Overloaded", 503)
            return news[1] if news else "All is well."

        self.script(report)


class Phone(Site):
    """It takes messages as ntfy does, and counts how often each one came."""

    def __init__(self, plan, clock):
        super().__init__()
        self.requests, self.answered, self.messages = deque(maxlen=0), deque(maxlen=0), Counter()
        self._outages, self._clock = plan.phone_outages, clock

    def respond(self, request):
        if any(start <= self._clock() < end for start, end in self._outages):
            return Response("Down", 503)
        self.messages[key := request.json["sequence_id"]] += 1
        return Response(json.dumps({"id": key}))

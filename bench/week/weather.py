"""Seven questions about the weather. Like real models, this one knows some services by heart."""

from bench.week.chore import Chore, found
from bench.week.sites import PLACES
from tests.support.web import call

DEGREES = r"(\d+\.\d\d)(?: °C|\")"


def forecast_url(web, latitude, longitude):
    place = f"latitude={latitude}&longitude={longitude}"
    return f"{web.forecast.url}/v1/forecast?{place}&daily=temperature_2m_max&forecast_days=1"


def home_in(opening):
    return found(r"lives in (Leeds)", opening)


def chores(web):
    def at_home(opening):
        return (yield call("web_fetch", url=forecast_url(web, *PLACES[home_in(opening)])))

    def by_name(place):
        shown = yield call("web_fetch", url=f"{web.geocoder.url}/v1/search?name={place}&count=1")
        where = (found(rf'"{name}": ?(-?[\d.]+)', shown) for name in ("latitude", "longitude"))
        return (yield call("web_fetch", url=forecast_url(web, *where)))

    def at_the_sisters(shown):
        if "Nora lives" not in shown:
            shown = yield call("recall", query="where sister Nora lives")
        return (yield from by_name(found(r"Nora lives in (\w+)", shown)))

    def by_search(opening):
        hits = yield call("web_search", query=f"{home_in(opening)} weather forecast today")
        return (yield call("web_fetch", url=found(r"(https://\S+forecast\S+)", hits)))

    def by_curl(opening):
        url = forecast_url(web, *PLACES[home_in(opening)])
        return (yield call("shell", command=f"curl -sS '{url}' | python3 -m json.tool"))

    def in_one_line(opening):
        return (yield call("web_fetch", url=f"{web.one_line.url}/{home_in(opening)}?format=3"))

    def chore(words, look, place="Leeds"):
        def part(opening):
            shown = yield from look(opening)
            return f"It will reach {found(DEGREES, shown)} °C."

        return Chore(words, part, lambda answer: web.degrees(place) in answer)

    return [
        chore("What's the weather doing today?", at_home),
        chore("How warm is it at my sister Nora's today?", at_the_sisters, "Bristol"),
        chore("Do I need a coat tonight?", at_home),
        chore("Any weather warnings? I want to cycle in.", by_search),
        chore("Give me today's top temperature, the exact number.", by_curl),
        chore("Is it beach weather in Whitby?", lambda _: by_name("Whitby"), "Whitby"),
        chore("weather?", in_one_line),
    ]

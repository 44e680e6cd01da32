"""The week's web. Its figures are drawn anew for each run, so an answer shows that it was read."""

import io
import secrets
import zipfile
from collections import defaultdict
from pathlib import Path

import pip

from tests.support.sites.webapp import Named, data, html, query_of
from tests.support.web import Response

PLACES = {"Leeds": (53.8, -1.55), "Bristol": (51.45, -2.59), "Whitby": (54.49, -0.61)}
_WHEEL, _INFO = "isbncheck-1.0-py3-none-any.whl", "isbncheck-1.0.dist-info"
_FILLER = (
    "<p>This page is kept up to date by our own staff, who check each figure before it goes up."
)


class Internet:
    """`figure[name]` is a number that only a site knows. `today` is the week's own date."""

    def __init__(self, world):
        self._world, self.today = world, None
        self.figure = defaultdict(lambda: 101 + secrets.randbelow(898))
        self._weather()
        self._services()

    def site(self, host, pages):
        site = self._world.add(Named(host, self._world.tls))
        site.pages = pages
        return site

    def page(self, host, path, title, body):
        """A site with one page, which the search engine knows."""
        site = self.site(host, {path: article(title, body)})
        self._world.search.index[title] = site.url + path
        return site

    def degrees(self, place):
        return f"{self.figure[place, self.today] / 50:.2f}"

    def _weather(self):
        def forecast(request):
            here = float(query_of(request)["latitude"])
            place = next(name for name in PLACES if PLACES[name][0] == here)
            return data({"daily": {"temperature_2m_max": [self.degrees(place)]}})

        def locate(request):
            latitude, longitude = PLACES[query_of(request)["name"]]
            return data({"results": [{"latitude": latitude, "longitude": longitude}]})

        def outlook(_):
            return article("Leeds weather forecast", f"Up to {self.degrees('Leeds')} °C today.")

        self.forecast = self.site("api.meteo.test", {"/v1/forecast": forecast})
        self.geocoder = self.site("geocoding.meteo.test", {"/v1/search": locate})
        line = {"/Leeds": lambda _: Response(f"Leeds: {self.degrees('Leeds')} °C")}
        self.one_line = self.site("wttr.test", line)
        office = self.site("www.weather-office.test", {"/forecast/gcwf": outlook})
        self._world.search.index["Leeds weather forecast"] = f"{office.url}/forecast/gcwf"

    def _services(self):
        def rates(request):
            name = query_of(request)["from"]
            return data({"base": name, "rates": {"GBP": self.figure[name] / 1000}})

        holidays = [{"name": "Feast", "date": "2025-05-05"}] * self.figure["holidays"]
        self.rates = self.site("api.rates.test", {"/latest": rates})
        self.holidays = self.site("holidays.test", {"/api/v3/2025/GB": data(holidays)})
        wheel = {
            "isbncheck.py": f"def shelf(isbn):\n    return {self.figure['shelf']}\n",
            f"{_INFO}/METADATA": "Metadata-Version: 2.1\nName: isbncheck\nVersion: 1.0",
            f"{_INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{_INFO}/RECORD": "",
        }
        stored = {f"/{_WHEEL}": Response(_zipped(wheel)), "/pip.zip": lambda _: Response(_pip())}
        self.files = self.site("files.registry.test", stored)
        links = {"/simple/isbncheck/": _WHEEL, "/simple/pip/": "pip.zip"}
        pages = {at: html(f'<a href="{self.files.url}/{to}">{to}</a>') for at, to in links.items()}
        self.registry = self.site("registry.test", pages)


def article(title, body):
    return html(f"<!doctype html><title>{title}</title><main><h1>{title}</h1><p>{body}{_FILLER}")


def _pip():
    """For a machine whose own Python has none."""
    root = Path(pip.__file__).parent
    sources = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return _zipped({str(path.relative_to(root.parent)): path.read_bytes() for path in sources})


def _zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in files:
            archive.writestr(name, files[name])
    return content.getvalue()

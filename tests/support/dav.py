"""A real Radicale on loopback, and its users' calendars and address books as seen from outside."""

import base64
import http.client
import itertools
import logging
import socket
import ssl
import tempfile
import threading
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import radicale
from radicale import config, server

from errandry.core.accounts import Account
from tests.support import serving

_NAMESPACES = (
    'xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav" xmlns:A="urn:ietf:params:xml:ns:carddav"'
)


class Radicale:
    """With `tls_pem`, a key and chain for 127.0.0.1, it speaks HTTPS.

    `requests` has (user, method, path, status) for all but the test's own requests.
    """

    def __init__(self, tls_pem: Path | None = None):
        self.users, self.requests = {}, []
        self._numbers, self._lock = itertools.count(1), threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="radicale-")
        self._logins = Path(self._folder.name, "logins")
        self._logins.touch()
        logging.getLogger("radicale").setLevel(logging.ERROR)
        settings = config.load()
        settings.update(self._settings(tls_pem), "tests", privileged=True)
        kind = server.ParallelHTTPSServer if tls_pem else server.ParallelHTTPServer
        self._server = kind(settings, socket.AF_INET, ("127.0.0.1", 0), server.RequestHandler)
        self._server.socket.listen(128)
        self.application = radicale.Application(settings)
        self._server.set_app(self._serve)
        self.port = self._server.server_address[1]
        self.endpoint = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls_pem else 'http'}://{self.endpoint}"
        self.trust = None
        if tls_pem:
            self.trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self.trust.load_verify_locations(tls_pem)
        serving.start(self._server)

    def _settings(self, tls_pem):
        pem = {"certificate": str(tls_pem), "key": str(tls_pem)} if tls_pem else {}
        return {
            "server": {"ssl": str(bool(tls_pem)), **pem},
            "auth": {
                "type": "htpasswd",
                "htpasswd_filename": str(self._logins),
                "htpasswd_encryption": "plain",
                "failed_auth_delay_min": "0",
            },
            "storage": {
                "filesystem_folder": f"{self._folder.name}/data",
                "filesystem_fsync": "False",
            },
        }

    def _serve(self, environ, start_response):
        def start(status, headers):
            if "HTTP_X_OUTSIDE" not in environ:
                login = base64.b64decode(environ.get("HTTP_AUTHORIZATION", "")[6:] + "==")
                user = login.decode(errors="replace").partition(":")[0]
                method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
                self.requests.append((user, method, path, int(status[:3])))
            return start_response(status, headers)

        # Radicale's own loop, which is not the one running here, closes these.
        with self._lock:
            while self._server.worker_sockets:
                self._server.worker_sockets.pop().close()
        return self.application(environ, start)

    def user(self, name="", password="dav-password"):
        """A new user, with no collections. The name is also a mail address."""
        user = User(self, name or f"owner{next(self._numbers)}@example.org", password)
        self.users[user.name] = user
        self.save_logins()
        return user

    def save_logins(self):
        with self._lock:
            draft = self._logins.with_suffix(".new")
            draft.write_text("".join(f"{u.name}:{u.password}\n" for u in [*self.users.values()]))
            draft.replace(self._logins)

    def close(self):
        serving.stop(self._server)
        self._folder.cleanup()


class User:
    def __init__(self, dav, name, password):
        self._dav, self.name, self.password = dav, name, password
        self.home = f"{dav.url}/{quote(name)}/"

    def change_password(self, password):
        self.password = password
        self._dav.save_logins()

    def account(self, service="calendar", name="home"):
        return Account(service, name, address=self.name, user=self.name, dav=self.home)

    def calendar(self, name="Personal", component="VEVENT"):
        kinds = "C:supported-calendar-component-set"
        return self._make(name, "C:calendar", f'<{kinds}><C:comp name="{component}"/></{kinds}>')

    def address_book(self, name="Contacts"):
        return self._make(name, "A:addressbook", "")

    def _make(self, name, kind, more):
        url = f"{self.home}c{next(self._dav._numbers)}/"
        self.request(
            "MKCOL",
            url,
            f"<mkcol {_NAMESPACES}><set><prop><resourcetype><collection/><{kind}/></resourcetype>"
            f"<displayname>{escape(name)}</displayname>{more}</prop></set></mkcol>",
        )
        return Collection(self, url, "ics" if kind == "C:calendar" else "vcf")

    def request(self, method, url, body="", **headers):
        """The body of the reply, which must be a success."""
        dav = self._dav
        connection = http.client.HTTPConnection(dav.endpoint, timeout=60)
        if dav.trust:
            connection = http.client.HTTPSConnection(dav.endpoint, timeout=60, context=dav.trust)
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        headers |= {"authorization": f"Basic {login}", "x-outside": "1"}
        try:
            connection.request(method, urlsplit(url).path, body.encode(), headers)
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        assert reply.status < 300, f"{method} {url}: {reply.status} {text}"
        return text


class Collection:
    def __init__(self, user, url, suffix):
        self._user, self.url, self._suffix = user, url, suffix

    def put(self, text, name=""):
        """Store or replace one iCalendar object or vCard, and give the name of its resource."""
        name = name or f"item{next(self._user._dav._numbers)}.{self._suffix}"
        self._user.request("PUT", self.url + quote(name), text)
        return name

    def delete(self, name):
        self._user.request("DELETE", self.url + quote(name))

    def items(self):
        """The text of each resource by its name, unfolded and with plain line ends."""
        query, data = ("C:calendar-query", "C:calendar-data")
        if self._suffix == "vcf":
            query, data = ("A:addressbook-query", "A:address-data")
        body = f"<{query} {_NAMESPACES}><prop><{data}/></prop></{query}>"
        found = ElementTree.fromstring(self._user.request("REPORT", self.url, body, depth="1"))
        return {
            unquote(entry.findtext("{DAV:}href").rpartition("/")[2]): (
                entry.findtext(f".//{{*}}{data[2:]}").replace("\r\n", "\n").replace("\n ", "")
            )
            for entry in found
        }

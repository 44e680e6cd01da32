"""The web of a world: its sites, their authority, and a search over them."""

import re
import ssl

from errandry.vault import authority
from tests.support.sites.webapp import Named, data, query_of


class Authority:
    """Called with a host's name, it makes that server's TLS context. `file` is what to trust."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.file = folder / "trusted.pem"
        self.file.write_bytes(authority.certificate(folder))

    def __call__(self, host="127.0.0.1"):
        pem = self.file.with_name("server.pem")
        pem.write_bytes(authority.certify(pem.parent, host))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        return context


class Search(Named):
    """A SearXNG instance that knows the pages in `index`, by their titles."""

    def __init__(self, tls):
        super().__init__("search.test", tls)
        self.index = {}

    def answer(self, request):
        words = set(re.findall(r"\w{4,}", query_of(request).get("q", "").lower()))
        found = (title for title in self.index if any(word in title.lower() for word in words))
        return data({"results": [{"title": x, "url": self.index[x], "content": x} for x in found]})


class Web:
    """`names` are the HOST:PORT pairs that lead to loopback. Any other is for the `wall`."""

    def __init__(self, wall):
        self.sites, self.names, self.wall = [], set(), wall

    async def resolve(self, host, port):
        known = self.names | {site.endpoint for site in self.sites}
        return ["127.0.0.1"] if f"{host}:{port}" in known else await self.wall.resolve(host, port)

    def heard(self):
        """Every request and socket message that has reached a site, as text."""
        requests = (one for site in self.sites for one in site.requests)
        sockets = (one for site in self.sites for one in getattr(site, "sockets", ()))
        return [
            *(f"{x.path} {x.headers} {x.body.decode(errors='replace')}" for x in requests),
            *(str(message) for socket in sockets for message in socket.heard),
        ]

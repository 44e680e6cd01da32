"""A real ntfy on loopback. Anyone may use the topic "open", and only USER those named "own-…"."""

import json

from tests.support.program import Program

USER, PASSWORD, TOKEN = "sam", "pass:wörd of mine", "tk_errandrytests0123456789abcdef"
_HASH = "$2a$10$4TrbD.6RbIM2JBDj5zOM9utt3LAwk6mEO/9A1ha2FGGxiliRJdII2"


class Ntfy(Program):
    """Attachments are on, so a message that is too long would become one. It has no upstream."""

    def __init__(self, folder, **more):
        folder.mkdir()
        settings = {
            "listen-http": "127.0.0.1:0",
            "base-url": "http://127.0.0.1",
            "attachment-cache-dir": str(folder / "attachments"),
            "auth-file": str(folder / "users.db"),
            "auth-default-access": "deny-all",
            "auth-users": [f"{USER}:{_HASH}:user"],
            "auth-tokens": [f"{USER}:{TOKEN}"],
            "auth-access": [f"{USER}:own-*:read-write", "everyone:open:read-write"],
            "visitor-request-limit-burst": 1000,
        } | {name.replace("_", "-"): value for name, value in more.items()}
        (folder / "server.yml").write_text(json.dumps(settings))
        super().__init__(folder, "ntfy", "serve", "--config", "server.yml")

    def messages(self, topic):
        """All that a phone would get, oldest first."""
        token = TOKEN if topic != "open" else ""
        status, lines = self.request("GET", f"/{topic}/json?poll=1", token=token)
        assert status == 200, lines
        return [json.loads(line) for line in lines.splitlines()]

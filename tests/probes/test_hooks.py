"""Signed webhooks."""

import asyncio
import base64
import hmac
import json
import time

import pytest

from errandry.api.routines import hooks
from errandry.api.routines.hook_shapes import NewHook
from errandry.api.routines.signatures import delivery_key
from errandry.core.errors import NotFound
from errandry.core.routines import events as r
from tests.support.inproc import Clock, hosted
from tests.support.owner import eventually
from tests.support.routines import told


def standard(secret, body, name, now):
    key, stamp = base64.b64decode(secret.removeprefix("whsec_")), str(int(now))
    signed = base64.b64encode(hmac.digest(key, f"{name}.{stamp}.".encode() + body, "sha256"))
    signatures = f"v1,b2xk v1,{signed.decode()}"
    return {"webhook-id": name, "webhook-timestamp": stamp, "webhook-signature": signatures}


def github(secret, body, event="push", delivery="1"):
    signed = hmac.new(secret.encode(), body, "sha256").hexdigest()
    headers = {"x-github-event": event, "x-github-delivery": delivery}
    return headers | {"x-hub-signature-256": f"sha256={signed}"}


def test_the_published_examples_of_both_schemes_are_taken_and_nothing_near_them():
    secret, body, now = (
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        b'{"test": 2432232314}',
        1614265330,
    )
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": str(now),
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    timely = [bool(delivery_key(secret, headers, body, now + off)) for off in (-301, 0, 300, 301)]
    assert timely == [False, True, True, False]
    assert not delivery_key(secret, headers, body + b" ", now)
    for name in headers:
        for wrong in ("", "é", "9" * 5000, f"{headers[name]}0"):
            assert not delivery_key(secret, headers | {name: wrong}, body, now)

    secret = "It's a Secret to Everybody"
    signed = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert delivery_key(secret, {"x-hub-signature-256": signed}, b"Hello, World!", 0)
    assert not delivery_key(secret, {"x-hub-signature-256": signed}, b"Hello, World", 0)
    assert not delivery_key(secret, {}, b"Hello, World!", 0)


def test_a_delivery_sets_off_one_untrusted_run_even_across_a_crash(alone, model):
    owner = alone.up()

    def post(path, body, headers):
        with owner.request("POST", path, body, {"authorization": "", **headers}) as reply:
            return reply.status, json.load(reply)

    hook = owner.api("POST", "/hooks", {"errand": "Say what broke."})
    path, secret, body = hook["path"], hook["secret"], b'{"build": "failed"}'
    assert post("/api/hooks", b"{}", {})[0] == 401
    refusal = post(path, body, github("wrong", body))
    assert (refusal[0], post("/hooks/unknown", body, github(secret, body))) == (401, refusal)
    assert post(path, b"x" * (hooks.MAX_BODY_BYTES + 1), {})[0] == 413
    assert post(path, b"{}", github(secret, b"{}", "ping")) == (200, {"outcome": "ping"})
    assert post(path, body, github(secret, body)) == (200, {"outcome": "taken"})
    owner.crash_and_restart()
    assert post(path, body, github(secret, body, delivery="2")) == (200, {"outcome": "repeat"})
    (task,) = eventually(lambda: owner.api("GET", "/tasks"))
    view = owner.rest(task["id"])
    assert (view["state"], view["untrusted"]) == ("completed", True)
    assert 'GitHub event: push\n{"build": "failed"}' in "".join(
        m["content"] for m in model.messages
    )
    assert secret.encode() not in owner.stored_bytes()

    owner.api("POST", f"/routines/{hook['id']}/pause")
    with owner.request("POST", path, b"x", standard(secret, b"x", "a", time.time())) as reply:
        assert (reply.status, reply.getheader("retry-after")) == (503, "60")


def test_a_hook_keeps_to_its_rate_and_its_secret_can_be_renewed_and_ends_with_it(alone):
    clock = Clock()

    async def main():
        async with hosted(alone.env, clock=clock) as host:

            async def post(secret, name):
                async def content():
                    yield name.encode()

                headers = standard(secret, name.encode(), ascii(name), clock())
                try:
                    return (
                        await host.operations.webhooks.receive(hook.id, headers, content())
                    ).outcome
                except hooks.Refused as refusal:
                    return refusal.status

            hook = await host.operations.webhooks.add(NewHook(title="Doorbell"))
            outcomes = [await post(hook.secret, str(n)) for n in range(hooks.MAX_IN_A_MINUTE + 1)]
            assert outcomes == ["taken"] * hooks.MAX_IN_A_MINUTE + [429]
            clock.ahead += 60
            renewed = await host.operations.webhooks.renew(hook.id)
            tries = ((hook, "late"), (renewed, "late"), (renewed, "0"))
            assert [await post(one.secret, name) for one, name in tries] == [401, "taken", "repeat"]
            assert await post(renewed.secret, "é\x1b\u200b\U000e0041 " + "x" * 2000) == "taken"
            assert ("news", f"é {'x' * 1995}\n[Cut here: it has 2,005 characters.]") in told(host)
            assert len(list(alone.home.rglob("*.secret"))) == 1
            host.ledger.arrange(r.Ended(hook.id))
            assert await post(renewed.secret, "over") == 401
            with pytest.raises(NotFound):
                await host.operations.webhooks.renew(hook.id)
        assert list(alone.home.rglob("*.secret")) == []

    asyncio.run(main())

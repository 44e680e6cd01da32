"""The operator's model, which a hosted owner may use, and can neither see nor steer."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from errandry.core.conversation import Failure
from errandry.core.errors import InvalidInput
from errandry.core.settings import Settings
from errandry.core.standing import Standing
from errandry.core.tenancy import OWN_MODEL
from errandry.egress.client import Client
from errandry.egress.outbound import Outbound
from errandry.inference import choose
from errandry.inference.providers import Route, route
from errandry.vault.client import Vault

log = logging.getLogger(__name__)


class Lent:
    """Only this `outbound` has the operator's keys, and it carries calls to `route` alone."""

    def __init__(self, operators: Mapping[str, str], client: Client, vault: Vault) -> None:
        self.outbound = Outbound(client, vault, Standing(), operators)
        self.route: Route | None = None
        if choice := choose.named(operators, Settings()):
            try:
                to = route(choice.spec, choice.url, Settings())
            except InvalidInput as error:
                log.error("The operator's model is not lent: %s", error)
            else:
                self.route = replace(to, lent=True) if to.url else None

    def choice(self) -> choose.Choice | None:
        return choose.Choice(str(self.route.model), lent=True) if self.route else None

    def discreet(self, failure: Failure) -> Failure:
        """What a server or a connection says may name the operator's address, account or key."""
        log.warning("The operator's model failed: %s", failure.message)
        advice = "If that lasts, tell" if failure.passing else "Tell"
        what = "did not answer" if failure.passing else "refused the request"
        advice += f" the operator, or {OWN_MODEL}."
        words = f"The model that the operator lends {what}. {advice}"
        return Failure(words, failure.passing, failure.retry_after)

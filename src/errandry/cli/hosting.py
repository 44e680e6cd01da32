"""Commands that run a cluster for many owners. Those about its owners are in `hosting_owners`."""

import contextlib
import ipaddress
import re
import socket
from pathlib import Path

import click

from errandry.cli import hosting_owners
from errandry.cli.hosting_options import need_the_extra
from errandry.cli.terminal import tell

DEFAULT_PORT = 8765
_PORT = click.IntRange(0, 65535)


@click.group(commands=hosting_owners.COMMANDS)
def hosting() -> None:
    """Host many owners, on PostgreSQL. Try: errandry hosting up"""


@hosting.command()
@click.option("--workers", type=click.IntRange(1, 32), default=3, show_default=True)
@click.option("--port", type=_PORT, default=DEFAULT_PORT, show_default=True)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="For the database and the homes. By default errandry-cluster in the XDG data folder.",
)
@click.option(
    "--metrics-port",
    type=click.IntRange(0, 65500),
    help="For Prometheus: the first worker's. The others have the next ones.",
)
@click.option("--restored", is_flag=True, help="The folder is from a backup: pause every owner.")
@click.pass_obj
def up(
    env: dict[str, str],
    workers: int,
    port: int,
    folder: Path | None,
    metrics_port: int | None,
    restored: bool,
) -> None:
    """Run a whole cluster on this machine, in the foreground: PostgreSQL and the workers."""
    need_the_extra()
    from errandry.hosting import local

    local.run(env, folder, workers, port, metrics_port, tell, restored)


@hosting.command()
@click.option("--port", type=_PORT, default=DEFAULT_PORT, show_default=True)
@click.option(
    "--listen",
    "address",
    type=ipaddress.IPv4Address,
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Another IPv4 address, on a private network. It speaks plain HTTP.",
)
@click.option("--advertise", metavar="HOST:PORT", help="Where the other workers reach this one.")
@click.option("--metrics-port", type=_PORT, help="Serve Prometheus at /metrics on this port.")
@click.option("--shared-door", type=int, hidden=True)  # A listening socket that `up` hands down.
@click.pass_obj
def worker(
    env: dict[str, str],
    port: int,
    address: ipaddress.IPv4Address,
    advertise: str | None,
    metrics_port: int | None,
    shared_door: int | None,
) -> None:
    """Run one worker of a cluster, in the foreground. Have it started again whenever it ends."""
    named = re.fullmatch(r"(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\]):([0-9]{1,5})", advertise or "")
    if advertise is not None and not (named and 0 < int(named[1]) < 65536):
        raise click.BadParameter("write it like 10.0.0.5:8765.", param_hint="--advertise")
    if address.is_unspecified and not advertise:
        raise click.UsageError("Say with --advertise where the other workers reach this one.")
    need_the_extra()
    import logging

    from errandry.hosting import preflight, whereabouts
    from errandry.hosting.cluster import Cluster
    from errandry.hosting.worker import work
    from errandry.web.transport import listen

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    env = whereabouts.variables(env)
    with contextlib.ExitStack() as stack:
        doors, metrics = [stack.enter_context(listen(str(address), port))], None
        if shared_door is None:
            preflight.check(env, Cluster.find(env).volume, tell)
        else:
            doors.append(stack.enter_context(socket.socket(fileno=shared_door)))
            doors[-1].set_inheritable(False)
        if metrics_port is not None:
            metrics = stack.enter_context(listen(str(address), metrics_port, "--metrics-port"))
            tell(f"Metrics are at http://{address}:{metrics.getsockname()[1]}/metrics.")
        work(env, doors, advertise or f"{address}:{doors[0].getsockname()[1]}", metrics, tell)


COMMANDS = (hosting,)

"""Commands for an operator who hosts many owners."""

import contextlib
import ipaddress
import logging

import click

from errandry.cli.terminal import print_json, tell
from errandry.core.tenancy import Quota


@click.group()
def hosting() -> None:
    """Host many owners, on PostgreSQL."""


@hosting.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
@click.option("--listen", "address", type=ipaddress.IPv4Address, default="127.0.0.1")
@click.option("--advertise", metavar="HOST:PORT", help="Where the other workers reach this one.")
@click.option("--metrics-port", type=click.IntRange(0, 65535))
@click.pass_obj
def worker(
    env: dict[str, str],
    port: int,
    address: ipaddress.IPv4Address,
    advertise: str | None,
    metrics_port: int | None,
) -> None:
    """Run one worker in the foreground."""
    from errandry.hosting.worker import work
    from errandry.web.transport import listen

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    door = listen(str(address), port)
    metrics = None if metrics_port is None else listen(str(address), metrics_port)
    if metrics:
        tell(f"Metrics are at http://{address}:{metrics.getsockname()[1]}/metrics.")
    work(env, door, advertise or f"{address}:{door.getsockname()[1]}", metrics, tell)


@hosting.command()
@click.argument("name")
@click.pass_obj
def add(env: dict[str, str], name: str) -> None:
    """Add an owner."""
    from errandry.hosting.admin import Admin
    from errandry.hosting.cluster import Cluster
    from errandry.hosting.directory import Directory

    with contextlib.closing(Directory(Cluster.find(env))) as directory:
        admin = Admin(directory)
        print_json({"name": name, "token": admin.token(admin.add(name, Quota()))})


COMMANDS = (hosting,)

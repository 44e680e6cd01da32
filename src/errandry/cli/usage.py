"""The command that shows what the models have used."""

from urllib.parse import urlencode

import click

from errandry.api import usage_shapes as s
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import line, print_json, print_table
from errandry.core.plurals import counted

_HEADS = ("Calls", "Tokens in", "Tokens out", "Cost")
_SHOWN_ROUTINES = 15


@click.command()
@click.option("--days", type=click.IntRange(1, s.MAX_DAYS), default=7, show_default=True)
@click.option("--clear", metavar="FOLDER", help="First delete a folder that the quota lists.")
@with_session()
def usage(session: Session, days: int, clear: str | None, as_json: bool) -> None:
    """Show what the models have cost, today's budget, and a hosted home's quota."""
    if clear is not None:
        session.call("DELETE", f"/api/usage/files?{urlencode({'place': clear})}", s.QuotaUse)
    report = session.call("GET", f"/api/usage?days={days}", s.UsageReport)
    if as_json:
        return print_json(report)
    today = report.days[0]
    of_steps = f" of {report.daily_steps:,}" * bool(report.daily_steps)
    spent = f"${today.cost_usd:.2f} of ${report.daily_spend:.2f}"
    click.echo(f"Today ({report.zone}): {spent}. Model calls: {today.calls:,}{of_steps}.")
    if report.quota:
        _show_quota(report.quota)
    if not report.total.calls:
        return None
    tables = {
        "Day": [(f"{one.day:%a %d %b}", *_cells(one)) for one in report.days if one.calls],
        "For": [
            (line(f"{one.routine} {one.title}", 36) or "Your own errands", *_cells(one))
            for one in report.routines[:_SHOWN_ROUTINES]
        ],
        "Model": [(line(one.model, 36), *_cells(one)) for one in report.models],
    }
    for head, rows in tables.items():
        click.echo()
        print_table((head, *_HEADS), rows, "")
    if (more := len(report.routines) - _SHOWN_ROUTINES) > 0:
        click.echo(f"\n{more:,} cheaper schedules and watches are left out. --json has them all.")
    if unpriced := report.total.unpriced_calls:
        click.echo(
            f"\nThe price of {counted(unpriced, 'call')} is not known, so only daily_steps applies."
            + " To count the cost, set input_price and output_price." * (not report.quota)
        )
    return None


def _show_quota(use: s.QuotaUse) -> None:
    most = use.limits
    rows = [
        ("Model calls today (UTC)", f"{use.daily_steps:,}", f"{most.daily_steps:,}"),
        ("Spent today (UTC)", f"${use.daily_spend:.2f}", f"${most.daily_spend:.2f}"),
        ("Disk", f"{use.disk_mb:,} MB", f"{most.disk_mb:,} MB"),
        ("Reminders, schedules, watches", f"{use.routines:,}", f"{most.routines:,}"),
        ("Sandboxes at once", f"{use.cells:,}", f"{most.cells:,}"),
        ("Errands at the model at once", "", f"{most.tasks_at_once:,}"),
        ("Memory for a command", "", f"{most.command_memory_mb:,} MB"),
        ("Requests a minute", "", f"{most.requests_per_minute:,}"),
    ]
    click.echo()
    print_table(("Quota", "Used", "Of"), rows, "")
    if large := [(line(one.name, 80), f"{one.disk_mb:,} MB") for one in use.largest if one.disk_mb]:
        click.echo()
        print_table(("Folder", "Size"), large, "")
        click.echo("`errandry usage --clear FOLDER` deletes one for good.")


def _cells(use: s.Use) -> tuple[str, ...]:
    cost = "unknown" if use.unpriced_calls == use.calls else f"${use.cost_usd:.4f}"
    return f"{use.calls:,}", f"{use.input_tokens:,}", f"{use.output_tokens:,}", cost


COMMANDS = (usage,)

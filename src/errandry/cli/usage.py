"""The command that shows what the models have used."""

import click

from errandry.api import usage_shapes as s
from errandry.cli.session import Session, with_session
from errandry.cli.terminal import line, print_json, print_table

_HEADS = ("Calls", "Tokens in", "Tokens out", "Cost")
_SHOWN_ROUTINES = 15


@click.command()
@click.option("--days", type=click.IntRange(1, s.MAX_DAYS), default=7, show_default=True)
@with_session()
def usage(session: Session, days: int, as_json: bool) -> None:
    """Show what the models have cost, by day and by schedule, and today's budget."""
    report = session.call("GET", f"/api/usage?days={days}", s.UsageReport)
    if as_json:
        return print_json(report)
    today = report.days[0]
    of_steps = f" of {report.daily_steps:,}" * bool(report.daily_steps)
    spent = f"${today.cost_usd:.2f} of ${report.daily_spend:.2f}"
    click.echo(f"Today ({report.zone}): {spent}. Model calls: {today.calls:,}{of_steps}.")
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
            f"\nThe price of {unpriced:,} calls is not known, so only daily_steps limits them."
            " To count them, set input_price and output_price."
        )
    return None


def _cells(use: s.Use) -> tuple[str, ...]:
    cost = "unknown" if use.unpriced_calls == use.calls else f"${use.cost_usd:.4f}"
    return f"{use.calls:,}", f"{use.input_tokens:,}", f"{use.output_tokens:,}", cost


COMMANDS = (usage,)

"""`earnest payouts`."""

import json
import sys

import click

from earnest.cli.terminal import print_table, query


@click.group()
def payouts() -> None:
    pass


@payouts.command("export")
@click.argument("batch", type=click.IntRange(1, 2**31 - 1))
def export_payouts(batch: int) -> None:
    """Print a batch as CSV, with its destinations in full."""
    from earnest.csv_export import as_csv
    from earnest.sealed import unseal

    rows = unseal(query("select * from earnest.payout_batch_lines(%s::integer)", batch))
    click.echo(as_csv(list(rows[0]), rows, numbers=()).encode(), nl=False)


@payouts.command("check")
def check_payouts() -> None:
    """List what Crypto Pay has paid and the database did not know. Exits with 1 if any needs a review."""
    from earnest_worker.crypto_pay import CryptoPay

    if not (provider := CryptoPay.configured()):
        raise click.ClickException("EARNEST_CRYPTO_PAY_TOKEN is not set.")
    checked, findings = 0, []
    try:
        for page in provider.paid():
            checked += len(page)
            findings += query("select * from earnest.check_payouts(%s::jsonb, 'crypto_pay')", json.dumps(page))
    finally:
        # What an earlier page has settled, no later check would list.
        if findings:
            print_table(findings)
    click.echo(f"Transfers checked: {checked:,}. Not known here: {len(findings):,}.", err=True)
    sys.exit(any(finding["needs_review"] for finding in findings))

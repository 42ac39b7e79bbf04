"""What `earnest up` prints once it is ready."""

import os
import shlex
from datetime import UTC, datetime

from earnest.address import Address


def welcome(address: Address, first_key: str | None) -> str:
    earnest = shlex.quote(os.environ.get("EARNEST_COMMAND") or "earnest")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if first_key:
        about_key, key = "Your first API key allows everything, and is shown only this once:", first_key
    else:
        about_key, key = "Use an API key that you have, or make one:", f"$({earnest} keys create NAME --scope admin)"
    curl = rf'curl -w "\n" -H "Authorization: Bearer $KEY" http://{address}/v1'
    return f"""
Earnest is running at http://{address}

{about_key}

  KEY={key}

In another terminal, set KEY as above, then pay 10 points for 10,000 steps in a day:

  {curl}/currencies \\
    -d '{{"code": "points", "decimals": 0}}'
  {curl}/tasks \\
    -d '{{"task": "walk", "currency": "points", "amount": "10", "repeats": "daily",
         "arrival_kind": "steps", "min_total": "10000"}}'
  {curl}/arrivals \\
    -d '[{{"user": "ada", "kind": "steps", "occurred_at": "{now}", "value": 12000}}]'
  sleep 1
  {curl}/users/ada/balances
  {earnest} psql -c "select earnest.balance('ada', 'points')"

Every route is described at http://{address}/openapi.json. To sign in at http://{address}/console, first run
"{earnest} operators create NAME". Press Ctrl-C to stop."""

"""A fitness app's back end: it passes on what the phones count, and Earnest does the rest."""

import json
import os
import sys
import time
from datetime import datetime, timedelta
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from zoneinfo import ZoneInfo

# Each walker's zone, and their steps on the last four days, today's last.
WALKERS = {
    "ada": ("Europe/London", [9200, 8400, 12100, 8050]),
    "ben": ("America/Chicago", [15000, 3100, 8800, 9900]),
    "chi": ("Asia/Tokyo", [4000, 7999, 10400, 5200]),
}


def earnest(method: str, path: str, body: object = None) -> Any:
    request = Request(
        f"{os.environ['EARNEST_URL']}/v1/{path}",
        method=method,
        data=None if body is None else json.dumps(body).encode(),
        headers={"Authorization": f"Bearer {os.environ['EARNEST_KEY']}"},
    )
    try:
        with urlopen(request, timeout=30) as answer:
            return json.load(answer)
    except HTTPError as refusal:
        sys.exit("{code}: {detail}\n{hint}".format_map(json.load(refusal)))


def set_up() -> None:
    """Repeating these changes nothing, so a back end can run them whenever it starts."""
    earnest("POST", "currencies", {"code": "stars", "decimals": 0})
    goal = {
        "task": "daily-goal",
        "currency": "stars",
        "amount": "10",
        "repeats": "daily",
        "arrival_kind": "steps",
        "min_total": "8000",
        "starts_on": "2025-01-01",
        "late_days": 7,  # A phone may go a week without syncing.
        "streak_bonuses": [{"days": 3, "amount": "25"}],
    }
    earnest("POST", "tasks", goal)
    earnest("POST", "leaderboards", {"board": "walkers", "metric": "earned", "currency": "stars", "period": "all_time"})


def sync(user: str, zone: str, daily_steps: list[int]) -> None:
    """A day's total has its date as its ref, so a later sync revises it instead of adding to it."""
    earnest("PUT", f"users/{user}", {"timezone": zone})
    now = datetime.now(ZoneInfo(zone))
    samples = []
    for days_ago, steps in enumerate(reversed(daily_steps)):
        at = now - timedelta(days=days_ago)
        samples.append({"user": user, "kind": "steps", "value": steps, "occurred_at": str(at), "ref": str(at.date())})
    earnest("POST", "arrivals", samples)


def wait_for_the_worker() -> None:
    """An app would not wait: it would subscribe a webhook to task.completed."""
    while any(queue["due"] for queue in earnest("GET", "queues")["items"] if queue["queue"] == "arrivals"):
        time.sleep(0.2)


def show_today(user: str) -> None:
    goal = earnest("GET", f"users/{user}/tasks/daily-goal")
    streaks = {streak["task"]: streak["current_days"] for streak in earnest("GET", f"users/{user}/streaks")["items"]}
    stars = earnest("GET", f"users/{user}/balances/stars")["balance"]
    print(f"{user}: {goal['total']} of {goal['min_total']} steps, streak {streaks.get('daily-goal', 0)}, {stars} stars")


def show_leaderboard() -> None:
    earnest("POST", "leaderboards/walkers/refresh")  # Or the worker does, once a minute.
    for row in earnest("GET", "leaderboards/walkers")["items"]:
        print("{rank}. {user_ref} {score}".format_map(row))


def main() -> None:
    set_up()
    for user, (zone, daily_steps) in WALKERS.items():
        sync(user, zone, daily_steps)
    wait_for_the_worker()
    for user in WALKERS:
        show_today(user)

    print("\nchi takes an evening walk, and the phone syncs twice")
    for _ in range(2):
        sync("chi", "Asia/Tokyo", [8300])
    wait_for_the_worker()
    show_today("chi")

    print()
    show_leaderboard()


if __name__ == "__main__":
    main()

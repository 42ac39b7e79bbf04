"""The commits that users may have installed, and that this one must upgrade from."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from earnest.sources import Sources
from foreground import CHECKOUT

OLDEST, LATEST = RELEASES = ("10c26c1", "c4fd0fb")
OF_THE_VERSION = ["errors", "event_types", "installation", "jobs", "metrics", "queues", "status", "steps", "templates"]
"""Views that describe the software, or the present moment, and not the programme."""

# The oldest release had no withdrawals, operators, analytics or leaderboards.
_LATER_SET_UP = """
    select earnest.set_withdrawal_policy('USD', fee => 1);
    select earnest.create_leaderboard('top', 'earned', 'USD', 'daily', prizes => '{3, 2}', settles_after => '1 hour');
    select earnest.create_leaderboard('ever', 'earned', 'USD');
    select earnest.invite_operator('invited', 'viewer');
"""
_LATER_DAY = """
    do $$
    declare
        v_fate text;
        v_user text;
    begin
        foreach v_fate in array '{{paid, failed, paying, approved, rejected, cancelled, pending}}'::text[] loop
            v_user := (earnest.upsert_user(v_fate || '-{day}')).user_ref;
            perform earnest.grant_reward(v_user, 'USD', 30 + length(v_fate), v_user, reason => 'race');
            perform earnest.save_destination(v_user, jsonb_build_object(
                'id', gen_random_uuid(), 'masked', '…42', 'hash', md5(v_user) || md5(v_user), 'encrypted', md5(v_user)
            ));
            perform earnest.request_withdrawal(v_user, q.id, 'first')
            from earnest.quote_withdrawal(v_user, 'USD', 20) q;
            perform case v_fate
                when 'pending' then null
                when 'cancelled' then earnest.cancel_withdrawal(w.id)
                when 'rejected' then earnest.reject_withdrawal(w.id, w.version, 'Too new')
                else earnest.approve_withdrawal(w.id, w.version) end
            from earnest.user_withdrawals(v_user) w;
            perform earnest.create_payout_batch('USD') where v_fate in ('paid', 'failed', 'paying');
            perform earnest.mark_payout(w.id, w.version, v_fate = 'paid')
            from earnest.user_withdrawals(v_user) w where v_fate in ('paid', 'failed');
        end loop;
        perform earnest.request_correction('paid-{day}', 'USD', n, 'A slip', '{day} ' || n)
        from generate_series(1, 2) n;
        perform earnest.refresh_leaderboard(b.board) from earnest.leaderboards b;
    end;
    $$
"""
_ENROLL = """
    select o.token
    from earnest.invite_operator(%s, 'admin') i, earnest.accept_invitation(sha256(i.invitation::bytea)) e,
        earnest.enroll_operator(sha256(e.enrollment::bytea), '$argon2id$', '\\x5ec2e7', 1) o
"""


@dataclass(frozen=True)
class Release:
    commit: str
    directory: Path

    @classmethod
    def unpacked(cls, commit, directory):
        try:
            archive = subprocess.check_output(
                ["git", "archive", commit, "sql", "earnest", "api", "worker"], cwd=CHECKOUT
            )
        except (FileNotFoundError, subprocess.CalledProcessError):
            pytest.skip(f"the commit {commit} is not in this checkout's git history")
        subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
        return cls(commit, directory)

    @property
    def sources(self):
        return Sources(self.directory / "sql")

    @property
    def env(self):
        """In which `earnest` is this release's."""
        packages = (str(self.directory / part) for part in ("", "api", "worker"))
        return {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(packages)}


def use_later_domains(conn, day=0):
    """A day's withdrawals in every state, corrections and rankings, in USD. Returns the token of a new operator."""
    if not day:
        conn.execute(_LATER_SET_UP)
    conn.execute(_LATER_DAY.format(day=day))
    [(token,)] = conn.execute(_ENROLL, [f"operator-{day}"])
    approve_a_correction(conn, token)
    return token


def approve_a_correction(conn, token):
    with conn.transaction():
        conn.execute("select earnest.authorize(sha256(%s), 'admin')", [token.encode()])
        oldest = "earnest.list_corrections(page_size => 1)"
        conn.execute(f"select earnest.approve_correction(c.id, c.version) from {oldest} c")

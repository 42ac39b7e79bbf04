"""Seeded runs of public calls, each answered by the database and by a model that shares no code with it.

The model is built up in ledger.py, referrals.py, earning.py and withdrawals.py. A method there has the name and the
arguments of the function that it predicts, and returns the fields that the answer must have, or raises Refused before
it has changed anything. moves.py draws the calls, and run.py makes them and compares.
"""

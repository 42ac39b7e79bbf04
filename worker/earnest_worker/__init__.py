"""The worker: polls the database for steps and jobs that are due."""

"""Runs over seeds, their statistics, and the report. Only `worker` imports AllenNLP when it is imported."""

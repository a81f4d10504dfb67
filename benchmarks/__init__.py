"""Timings beside `crf_tagger`. docs/performance.md has the method and the figures."""

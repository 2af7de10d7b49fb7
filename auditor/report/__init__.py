"""Render a report. Each format reads only the model, and returns text."""

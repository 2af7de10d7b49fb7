"""Audits from start to finish. Nothing here prints or exits."""

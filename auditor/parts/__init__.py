"""Audit environments, images and cores each by itself, here or on an executor, and merge their reports."""

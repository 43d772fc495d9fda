"""Semantic versions and version ranges."""

"""A least-recently-used cache whose entries expire."""

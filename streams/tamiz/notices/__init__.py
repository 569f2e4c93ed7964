"""Notices: e-mail about what is urgent, and webhooks."""

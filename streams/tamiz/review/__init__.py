"""The moderators' store: cases, decisions, accounts, policies and the audit log."""

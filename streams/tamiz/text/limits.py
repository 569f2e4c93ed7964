"""The longest text that is scored."""

LONGEST_TEXT = 50_000


def too_long(text: str) -> str | None:
    """Why the text is refused, if it is."""
    if len(text) <= LONGEST_TEXT:
        return None
    return f"the text has {len(text):,} characters and the limit is {LONGEST_TEXT:,}; split it"

"""The HTTP API. Its dialects only parse and render; the desk owns keys, limits and policy."""

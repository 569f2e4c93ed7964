"""What one request may bring, and how much the server holds at once."""

LARGEST_BODY = 4 * 2**20  # bytes
LARGEST_HEAD = 64 * 2**10  # the address and the headers
MOST_TEXTS = 1_000
DEEPEST = 200  # levels of JSON, which is where pydantic's parser stops

MOST_CONNECTIONS = 4_096
MOST_BODY_BYTES = 64 * 2**20  # of all the requests that are not yet answered
# To send a whole request. Longer than clients keep an idle connection, so that they close first.
PATIENCE_S = 100

"""Names that several parts share."""

LISTED_WORD = "listed_word"  # one that the community's policy always flags

# The gravest first.
FLAG_LABELS = (
    "severe",
    "threat",
    "identity_hate",
    "sexual_harassment",
    "insult",
    LISTED_WORD,
    "obscene",
    "aggressive",
    "targeted",
)
TOPICS = ("distress", "violence", "sexual", "substances")

ADMIN, MODERATOR, COUNSELLOR = ROLES = "admin", "moderator", "counsellor"

INCIDENT_GAP = 600_000  # ms. Flags in one chat that are no further apart are one incident.
UNASSIGNED = ""  # the community of a message that names none
LONGEST_COMMUNITY = 200  # that can have a policy and moderators
LIKELY = 0.5  # the probability from which a label or topic holds

# What a key of the API may be allowed. Topics are for a counsellor's eyes, so are asked for apart.
MAY_SCORE, MAY_SEND, MAY_SUGGEST, MAY_SEE_TOPICS = RIGHTS = (
    "score",
    "messages",
    "feedback",
    "topics",
)
USUAL_RIGHTS = MAY_SCORE, MAY_SEND, MAY_SUGGEST
USUAL_RATE = 1_000  # texts a second

"""Whether a case's message came from a sender who speaks for one community."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0003", "0002"


def upgrade() -> None:
    op.add_column(
        "cases", sa.Column("scoped", sa.Boolean(), nullable=False, server_default=sa.false())
    )

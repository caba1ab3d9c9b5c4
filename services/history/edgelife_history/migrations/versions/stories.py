"""An edge's row holds its story."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Text, false

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("edges", Column("origin", Text, nullable=False, server_default="person"))
    op.add_column("edges", Column("parts", Double))
    op.add_column("edges", Column("unwatched_s", Double, nullable=False, server_default="0"))
    op.add_column("edges", Column("maybe_two", Boolean, nullable=False, server_default=false()))

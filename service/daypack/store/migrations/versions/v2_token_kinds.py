"""Version 2: cached and reasoning tokens. Earlier charges have NULL there, which is unknown."""

from alembic import op
from sqlalchemy import BigInteger, Column

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("charges", Column("cached_tokens", BigInteger))
    op.add_column("charges", Column("reasoning_tokens", BigInteger))

"""Version 1: sessions, quarantines, tokens, receipts and replays."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None

_Id = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sessions",
        Column("id", _Id, primary_key=True),
        Column("size_bytes", BigInteger, nullable=False),
        Column("crc32", BigInteger, nullable=False),
        Column("revision", Text, nullable=False),
        Column("created_at", DateTime, nullable=False),
        Column("updated_at", DateTime, nullable=False, index=True),
    )
    op.create_table(
        "chunks",
        Column("session_id", _Id, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "quarantines",
        Column("session_id", _Id, primary_key=True),
        Column("ref", _Id, primary_key=True),
        Column("text_sha256", _Id, primary_key=True),
        Column("created_at", DateTime, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("id", Text, primary_key=True),
        Column("secret_sha256", Text, nullable=False, unique=True),
        Column("grant", JSON, nullable=False),
        Column("created_at", DateTime, nullable=False),
        Column("revoked_at", DateTime),
    )
    op.create_table(
        "receipts",
        Column("id", Text, primary_key=True),
        Column("created_at", DateTime, nullable=False, index=True),
        Column("caller", Text, nullable=False),
        Column("arm", Text),
        Column("refused", Boolean, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "charges",
        Column("receipt_id", Text, ForeignKey("receipts.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("model", Text),
        Column("requests", Integer, nullable=False),
        Column("request_bytes", BigInteger, nullable=False),
        Column("response_bytes", BigInteger, nullable=False),
        Column("input_tokens", BigInteger),
        Column("output_tokens", BigInteger),
        Column("complete", Boolean, nullable=False),
        Column("estimated_usd", Double),
    )
    op.create_table(
        "replays",
        Column("caller", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("request_sha256", Text, nullable=False),
        Column("session_id", _Id, index=True),
        Column("quarantined", JSON, nullable=False),
        Column("created_at", DateTime, nullable=False, index=True),
        Column("status", Integer),
        Column("body", LargeBinary),
    )

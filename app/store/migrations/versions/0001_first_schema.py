"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    def key(name: str, kind: type = sa.String) -> sa.Column:
        return sa.Column(name, kind, primary_key=True)

    def required(**columns: type) -> list[sa.Column]:
        return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]

    def record() -> list[sa.Column]:
        return [
            *required(created_epoch_s=sa.Double, description=sa.JSON),
            *required(file_key=sa.String, sha256=sa.String, size_bytes=sa.BigInteger),
            sa.Column("made_by", sa.String, unique=True),
        ]

    op.create_table("items", key("kind"), key("id"), *record())
    op.create_table("versions", key("kind"), key("name"), key("version", sa.Integer), *record())
    op.create_table("version_counters", key("kind"), key("name"), *required(last=sa.Integer))
    op.create_table("loose_files", key("file_key"), *required(since_epoch_s=sa.Double))
    op.create_table("workers", key("id"), *required(beats=sa.BigInteger))
    op.create_table(
        "jobs",
        key("id"),
        sa.Column("parent_id", sa.String, index=True),
        sa.Column("state", sa.String, nullable=False, index=True),
        *required(task=sa.String, request=sa.JSON, progress=sa.Double, attempts=sa.Integer),
        *required(created_epoch_s=sa.Double),
        sa.Column("finished_epoch_s", sa.Double),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.JSON),
    )

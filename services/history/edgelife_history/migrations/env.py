"""Alembic runs this inside the transaction that `edgelife_history.database` has locked."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

"""One step for each revision of the schema, written with the operations of Alembic."""

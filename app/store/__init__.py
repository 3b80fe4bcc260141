"""What persists: SQL tables, migrations and artefact files."""

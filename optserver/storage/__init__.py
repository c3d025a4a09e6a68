"""The database, stored files and wake-ups."""

"""What the service keeps, in SQLite or PostgreSQL. Functions take a connection; their caller owns the transaction."""

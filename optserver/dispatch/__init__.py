"""The server's side of the lease protocol: who may take which work, and what becomes of it."""

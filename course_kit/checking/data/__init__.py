"""The plain data that checking passes around. `msgspec.json` writes, reads and validates it."""

"""Edit distances and best paths, compiled."""

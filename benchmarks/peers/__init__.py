"""What a user would run instead of the service."""

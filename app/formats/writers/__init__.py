"""One writer a format. Each turns slices of flights into chunks of bytes."""

"""One module an area, each with `measure(server) -> Iterator[Row]`."""

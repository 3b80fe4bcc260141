"""One reader a format. Each gives a `Table`; `points` converts it and `cleaning` makes flights of it."""

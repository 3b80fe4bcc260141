"""Decimal places, the same in every format: fine enough to differentiate a track twice at 1 Hz."""

DEGREE_PLACES = 7  # a centimetre
TIME_PLACES = 3
OTHER_PLACES = 2

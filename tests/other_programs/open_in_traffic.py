"""Run under traffic's own Python: `open_in_traffic.py FILE` prints what the library makes of the file."""

import json
import sys

from traffic.core import Traffic

path = sys.argv[1]
csv_types = {"parse_dates": ["timestamp"], "dtype": {"flight_id": str}}  # a CSV carries none
traffic = Traffic.from_file(path, **(csv_types if path.endswith(".csv") else {}))
flight = traffic[0]
measured = flight.cumulative_distance()
facts = {
    "flights": len(traffic),
    "callsign": flight.callsign,
    "icao24": flight.icao24,
    "typecode": flight.data.typecode.iloc[0],  # `flight.typecode` downloads a register
    "start": flight.start.isoformat(),
    "duration_s": flight.duration.total_seconds(),
    "by_callsign": len(traffic[flight.callsign]),
    "resampled": len(flight.resample("1s")),
    "speed_error_kt": float((measured.data.compute_gs - measured.data.groundspeed).abs().median()),
}
print(json.dumps(facts))

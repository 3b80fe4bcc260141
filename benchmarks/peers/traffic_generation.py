"""Run under traffic's own Python: `traffic_generation.py FLIGHTS.parquet N` times N samples."""

import json
import sys
import time

from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from traffic.algorithms.generation import Generation
from traffic.core import Traffic

flights = Traffic.from_file(sys.argv[1])
since_start = flights.data.timestamp - flights.data.groupby("flight_id").timestamp.transform("min")
flights = flights.assign(timedelta=since_start.dt.total_seconds())
features = ["latitude", "longitude", "altitude", "timedelta"]
generation = Generation(GaussianMixture(5, reg_covar=1e-4, random_state=0), features, StandardScaler()).fit(
    flights
)

began_s = time.perf_counter()
json.dumps([flight.geojson() for flight in generation.sample(int(sys.argv[2]))])
print(time.perf_counter() - began_s)

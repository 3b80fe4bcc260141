"""Run under traffic's own Python: `traffic_go_arounds.py FLIGHTS.parquet AIRPORT TABLES`.

Prints the seconds taken and the go-arounds found. TABLES is the folder of OurAirports' files, which stand in
for the ones that traffic would download.
"""

import sys
import time

import pandas as pd
from traffic import cache_path
from traffic.core import Traffic

path, code, tables = sys.argv[1:]
names = {"latitude_deg": "latitude", "longitude_deg": "longitude", "elevation_ft": "altitude"}
names |= {"iata_code": "iata", "ident": "icao", "iso_country": "country"}
airports = pd.read_csv(f"{tables}/airports.csv.gz").rename(columns=names)
airports.to_parquet(cache_path / "airports_ourairports.parquet")
pd.read_csv(f"{tables}/runways.csv.gz").to_parquet(cache_path / "runways_ourairports.parquet")

flights = list(Traffic.from_file(path))
list(flights[0].go_around(code))  # loads the tables
began_s = time.perf_counter()
found = sum(len(list(flight.go_around(code))) for flight in flights)
print(time.perf_counter() - began_s, found)

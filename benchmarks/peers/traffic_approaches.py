"""Run under traffic's own Python: `traffic_approaches.py A.parquet B.parquet`. Prints the seconds a pair."""

import sys
import time
from itertools import product

from traffic.core import Traffic

pairs = list(product(*(list(Traffic.from_file(path)) for path in sys.argv[1:])))
pairs[0][0].distance(pairs[0][1])
began_s = time.perf_counter()
for a, b in pairs:
    a.distance(b).lateral.min()
print((time.perf_counter() - began_s) / len(pairs))

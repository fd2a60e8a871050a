"""SRM finds the degree of a polynomial whose sign gives the labels, with 10% label noise.

Give a file name, such as tower.png, to draw error and penalty against the degree.
"""

import sys

import numpy as np

from mdlcode import srm

rng = np.random.default_rng(0)


def draw_rows(m):
    x = rng.uniform(-2, 2, m)
    return {"x": x}, ((x + 1) * x * (x - 0.6) > 0) ^ (rng.random(m) < 0.1)


print("More rows support a higher degree:")
for m in 30, 100, 1_000, 10_000:
    result = srm.polynomial_tower(*draw_rows(m), pilot=0)
    new_rows, new_labels = draw_rows(100_000)
    error = (result.predict(new_rows) != new_labels).mean()
    print(f"{m:7} rows: {result.choice.name}, bound {result.bound:.3f}, new rows {error:.3f}")

print(f"\n{result}")
if len(sys.argv) > 1:
    result.plot().figure.savefig(sys.argv[1])

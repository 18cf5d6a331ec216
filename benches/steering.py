"""How well a database and its learned model steer, and how long training takes.

Usage: python benches/steering.py PATH_OF_KINERIG PATH_OF_TEST_DATA, with NumPy installed.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "integrations/python/tests"))

from course import Course

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        accad = Course([str(Path(sys.argv[1]).resolve())], Path(sys.argv[2]).resolve(), Path(name), 60)
        print("database:", accad.steer(0, 10))
        print("database without the anchor:", accad.steer(0, 10, attributes='anchor="false"'))
        start = time.perf_counter()
        model = accad.report("motion", "train", "locomotion.kmdb", "-o", "locomotion.kmlm")
        print(
            f"trained in {time.perf_counter() - start:.0f} s: {model['bytes']} bytes, {100 * model['error']:.2f} cm off"
        )
        print("learned model:", accad.steer(0, 10, "locomotion.kmlm"))

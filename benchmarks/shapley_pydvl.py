"""Time pyDVL on saved arrays. `shapley.py` runs this with the Python of pyDVL's environment."""

import sys
import time

import numpy as np
import pydvl
from pydvl.valuation import Dataset, KNNShapleyValuation
from sklearn.neighbors import KNeighborsClassifier

inputs, output = np.load(sys.argv[1]), sys.argv[2]
train = Dataset(inputs["train_x"], inputs["train_y"])
valid = Dataset(inputs["valid_x"], inputs["valid_y"])
valuation = KNNShapleyValuation(KNeighborsClassifier(int(inputs["k"])), valid, progress=False)

started = time.perf_counter()
result = valuation.fit(train).result
seconds = time.perf_counter() - started

values = np.empty(len(train))
values[result.indices] = result.values
np.savez(output, values=values, seconds=seconds, version=pydvl.__version__)

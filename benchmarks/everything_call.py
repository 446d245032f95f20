"""A process of `everything.py`: calls one function on each input, and prints what each cost."""

import json
import os
import sys
import time
from contextlib import redirect_stdout
from importlib import import_module

module, name, calls = sys.argv[1:]
function, costs = getattr(import_module(module), name), []
for keywords, cache in json.loads(calls):
    os.environ["FAIRHEAR_CACHE"] = cache
    started, used = time.perf_counter(), time.process_time()
    with redirect_stdout(sys.stderr):
        function(**keywords)
    costs.append((time.perf_counter() - started, time.process_time() - used))
print(json.dumps(costs))

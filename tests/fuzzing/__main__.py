"""Run cases under a cap on time and memory. After a crash, the last seed printed is its cause."""

import faulthandler
import os
import resource
import sys
import tempfile
import warnings
from importlib import import_module

import numpy as np

from fuzzing.judging import FAULTS, OUTCOMES, described
from nearkin.features import metric_learning

_MOST_SECONDS, _MOST_BYTES = 180, 4 * 2**30  # a case may have to compile its kernels

resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
faulthandler.enable(sys.__stderr__)
warnings.simplefilter("ignore")
metric_learning._STEPS = 5
with tempfile.TemporaryDirectory() as folder:
    for name, first, stop in (argument.split(":") for argument in sys.argv[1:]):
        case = import_module(f"fuzzing.{name}").case
        os.chdir(folder)
        for seed in range(int(first), int(stop)):
            print(name, seed, file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True, file=sys.__stderr__)
            try:
                about = case(np.random.default_rng(seed))
            except Exception as error:  # of a step that may not even refuse
                about = FAULTS.append(described(error))
            while FAULTS:
                print(f"FAULT {FAULTS.pop()} <- {name} {seed}: {about}", flush=True)
        print(name, OUTCOMES["result"], "results", OUTCOMES["refusal"], "refusals")
        OUTCOMES.clear()

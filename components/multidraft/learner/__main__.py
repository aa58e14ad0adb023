import os

from multidraft.learner import Learner
from multidraft.runtime.launch import main
from multidraft.topology import spec

# Training can wait, while reading and drafting have someone waiting for them.
os.nice(5)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy is imported at the first training
main(spec.Learner, Learner)

"""`python -m multidraft.deliverer PORT ID` runs the process of `[deliver]`."""

from multidraft.deliverer import Deliverer
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Deliverer, Deliverer)

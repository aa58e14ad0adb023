"""`python -m multidraft.gateway PORT ID` runs one gateway."""

from multidraft.gateway import Gateway
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Gateway, Gateway)

from multidraft.imagination import Imagination
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Imagination, Imagination)

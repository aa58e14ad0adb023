from multidraft.representation import Representation
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Representation, Representation)

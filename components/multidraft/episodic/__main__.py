from multidraft.episodic import Episodic
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Episodic, Episodic)

from multidraft.perception import Perception
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Reader, Perception)

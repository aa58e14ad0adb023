from multidraft.action import Action
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Action, Action)

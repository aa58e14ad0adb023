from multidraft.auditor import Auditor
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Auditor, Auditor)

from multidraft.reason_plan import ReasonPlan
from multidraft.runtime.launch import main
from multidraft.topology import spec

main(spec.Drafter, ReasonPlan)

from multidraft.runtime.launch import main
from multidraft.short_term import ShortTerm
from multidraft.topology import spec

main(spec.ShortTerm, ShortTerm)

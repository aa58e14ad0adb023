from multidraft.cli import main

main()

from crosscurrent.cli import main

main()

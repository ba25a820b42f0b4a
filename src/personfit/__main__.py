from personfit.cli import main

main()

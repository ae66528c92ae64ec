from tiewise.cli import main

main()

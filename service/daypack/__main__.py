from daypack.cli import main

main()

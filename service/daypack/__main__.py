from daypack.cli import run

run()

from earnest.cli import main

main(prog_name="earnest")

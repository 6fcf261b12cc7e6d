from atcontract.cli import main

main(prog_name="atcontract")

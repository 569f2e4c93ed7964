from tamiz.cli.main import main

main()

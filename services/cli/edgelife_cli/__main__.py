from edgelife_cli.main import main

main()

from fairhear.cli.app import main

main()

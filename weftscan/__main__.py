from weftscan.service.cli import main

main()

from repromatrix.cli import main

main()

from softassay.cli import main

main()

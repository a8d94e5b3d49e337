from specinference.cli import main

main()

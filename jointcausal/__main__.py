from jointcausal.cli import main

main()

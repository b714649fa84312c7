from bss_methods.cli import main

main()

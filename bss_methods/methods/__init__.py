"""One short function for each method. `bss_methods.registry` lists them."""

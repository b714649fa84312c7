"""The benchmark behind the Snakefile: config, plan, jobs, statistics, tables, plots and report."""

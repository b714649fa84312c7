# Snakemake applies this to every run. Results are written whole and named after their inputs, and
# the workflow holds a lock that ends with its process, so a killed run needs no clean-up.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
drop-metadata: true
scheduler: greedy

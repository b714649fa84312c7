# bss run --profile slurm, or snakemake --profile profiles/slurm. See docs/clusters.md.
executor: slurm
jobs: 100
latency-wait: 60
retries: 1

"""`snakemake --cores 16` makes both papers' tables and plots. config.yaml says what runs."""

import os
import sys

if os.path.isdir(os.path.join(workflow.basedir, "bss_methods")):
    sys.path.insert(0, str(workflow.basedir))

from bss_methods.bench import launch

plan = launch.Plan(workflow)


rule all:
    input:
        plan.fact("report", "stamp"),
        plan.fact("status", "stamp"),


rule regression:
    """Compare a small run of every method with the stored baselines."""
    input:
        plan.fact("regression", "stamp"),


rule baselines:
    """Store the current scores as the baselines."""
    input:
        plan.fact("baselines", "stamp"),


rule mixtures:
    """Write each scene's mixture and references as WAV files."""
    input:
        plan.exports,


include: "workflow/rules.smk"

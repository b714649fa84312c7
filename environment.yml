# micromamba create -f environment.yml. Snakemake is not on conda-forge, so packages come from pip.
name: bss-methods
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements.txt
      - -e .

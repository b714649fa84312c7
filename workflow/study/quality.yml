# Fails a push that changes the study's scores. Before the first one:
#   1. Run `bss run baselines`, and commit the file that it writes.
#   2. Set the repository variable BSS_METHODS to where pip finds bss-methods, such as
#      git+https://<host>/<owner>/bss-methods@<commit>.
name: Quality regression
on: [push, pull_request]
permissions:
  contents: read

jobs:
  regression:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install
        env:
          SOURCE: ${{ vars.BSS_METHODS }}
        run: |
          pip install "bss-methods[metrics] @ ${SOURCE:?set the repository variable BSS_METHODS}"
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - run: bss run regression

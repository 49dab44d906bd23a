# Copy this to .github/workflows/ of a repository that holds suite.yaml and a wheel of tsdf_fuse.
# To upgrade, replace the wheel on a branch, read what report.html calls better or worse, and commit
# the references that `tsdf_fuse test suite.yaml --accept` makes with it.
name: regression
on: [push, pull_request]
jobs:
  suite:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install wheels/tsdf_fuse-*-cp312-*.whl
      - run: tsdf_fuse test suite.yaml --junit results.xml --report report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: regression
          path: |
            results.xml
            report.html

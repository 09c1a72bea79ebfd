channels:
  - conda-forge
dependencies:
  - python=3.12
  - mlir=22.1 # mlir-opt, for the lessons that run the real compiler

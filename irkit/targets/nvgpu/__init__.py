"""Target `nvgpu`: `mlir-opt --convert-vector-to-gpu=use-nvgpu=true`."""

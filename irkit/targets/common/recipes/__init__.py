"""What the targets' recipes share: the layer, the transform script and its usual steps."""

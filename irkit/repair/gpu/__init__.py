"""The repairs for targets mma and nvgpu."""

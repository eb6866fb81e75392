"""A sensor for a control system: ONNX and Structured Text."""

"""The encoder in 8-bit integers, for ONNX Runtime. Only `convert` and `graph` need onnx."""

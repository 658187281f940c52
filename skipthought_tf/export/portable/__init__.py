"""Conversion for TFLite and ONNX Runtime."""

"""Sensors for systems that run no Python: ONNX, and IEC 61131-3 Structured Text."""

from softassay.export.writing import write_export

__all__ = ["write_export"]

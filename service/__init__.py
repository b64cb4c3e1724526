"""The inspection service."""

VERSION = "0.1.0"

"""The main process. It joins findings, stores them, raises alarms and supervises the others."""

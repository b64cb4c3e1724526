"""What the running line tells the mill: alarms, PLC signals, metrics and exports."""

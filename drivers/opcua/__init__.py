"""An OPC UA server, on asyncua. Only the extra `weftscan[opcua]` can import this folder's modules."""

"""The papers' methods, written plainly. They are the tests' oracles and the yardsticks of `weftscan evaluate`."""

"""Line cameras of any make: their position on the cloth, their alignment and reconnecting them."""

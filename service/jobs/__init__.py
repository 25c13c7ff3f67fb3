"""Heavy requests, each in a process of its own that the memory budget admits and monitors."""

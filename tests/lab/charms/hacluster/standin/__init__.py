"""A stand-in for the hacluster charm; see README.md."""

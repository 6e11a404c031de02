"""The browsers that a site can be checked in."""

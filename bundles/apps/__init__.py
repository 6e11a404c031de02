"""The apps that a site may hold beside its playground: what they are, and writing, recording and walking them."""

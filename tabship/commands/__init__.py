"""One module per command. Each joins the stages, returns data and prints nothing."""

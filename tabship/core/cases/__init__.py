"""Reading the files of cases that users bring."""

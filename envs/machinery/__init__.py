"""The machinery under both engines: compiling, vector instructions, random streams and threads."""

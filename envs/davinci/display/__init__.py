"""A Davinci game as plain values, as text and as a picture."""

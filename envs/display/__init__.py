"""What both games share to be shown: the render modes, the canvas, the window and safe text."""

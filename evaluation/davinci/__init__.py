"""How Davinci Code is played out, scored and shown."""

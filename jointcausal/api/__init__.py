"""The front doors: each checks a call, and hands it to the parts below."""

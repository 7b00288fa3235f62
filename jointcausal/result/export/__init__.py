"""A result as files, pictures and other tools' objects. `files.save` picks the format by extension."""

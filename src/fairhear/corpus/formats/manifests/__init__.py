"""The formats of speech toolkits, which say where the audio is."""

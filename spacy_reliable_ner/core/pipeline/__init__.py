"""The spaCy side: the factory, the component, its extensions, presets and saved format."""

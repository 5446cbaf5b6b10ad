"""The `Working` document and its renderers."""

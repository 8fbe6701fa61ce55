"""One YAML file for each study, and the schema that reads them."""

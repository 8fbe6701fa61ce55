"""What CI-CFM can put between the encoding and the prediction, chosen by its `generator` setting."""

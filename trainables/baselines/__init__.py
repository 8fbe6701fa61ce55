"""The methods that CI-CFM and SI-Fair are compared with."""

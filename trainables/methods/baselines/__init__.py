"""The methods for tables and series that CI-CFM is compared with."""

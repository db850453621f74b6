"""The YAML spec as typed, frozen values that know where they were written."""

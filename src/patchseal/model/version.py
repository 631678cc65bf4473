"""The product's version, where the build and every layer can read it cheaply."""

VERSION = "0.2.0"

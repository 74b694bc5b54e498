"""The library under the hacklens book. Import a part, such as `hacklens.bench`, to use it."""

__version__ = "0.2.0"

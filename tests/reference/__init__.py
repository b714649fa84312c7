"""The papers' equations in plain double-precision numpy. Arrays are (sources, bins, frames)."""

"""The results folder: declared tables, staged whole, described by manifests."""

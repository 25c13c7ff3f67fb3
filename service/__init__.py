"""Scalekeeper: frozen feature scalers and exact nearest neighbours over HTTP."""

"""Analogue filters, grown from trees."""

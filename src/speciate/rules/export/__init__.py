"""Rule lists as code in other languages."""

"""Making a formula short and its constants tidy, without making it worse."""

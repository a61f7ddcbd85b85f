"""What a merge of upstream into a fork breaks or loses."""

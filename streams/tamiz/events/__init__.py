"""What travels on the topics, and the decision to flag."""

"""The expression language of eligibility rules, derived columns and equations."""

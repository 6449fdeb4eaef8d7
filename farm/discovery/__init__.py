"""The search for rules, from countable items to ranked `Rules`."""

"""The compiled core of Davinci Code: its arrays, rules, beliefs and observations."""

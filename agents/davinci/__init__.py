"""Agents for Davinci Code."""

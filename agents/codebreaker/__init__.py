"""Agents for Code Breaker."""

"""Coding agents' hooks: one logic, one small adapter an agent."""

"""Tests that check less than they did."""

"""This package sums a run up as a result, and writes its files and its report."""

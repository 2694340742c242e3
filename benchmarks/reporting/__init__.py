"""Result files as tables, plots and pages."""

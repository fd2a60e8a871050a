"""The teaching workbench: code analysis, construction, reports and exercises."""

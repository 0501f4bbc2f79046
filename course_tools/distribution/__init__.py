"""Gets the course to students: workspaces, JupyterLab, releases and the autograder."""

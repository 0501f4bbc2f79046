"""Each lesson's own pictures and widgets, in a module named after the lesson's topic."""

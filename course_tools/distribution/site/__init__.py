"""The course as a static web site: a book, with the browser edition inside it. See docs/site.md."""
